"""The entries of a fingerprint, and the comparison of two fingerprints."""

from .. import notices

#: By name, the digest of each argument and each global that it reaches, and the version of each
#: library. An entry's digest determines which other entries it refers to.
type Fingerprint = dict[str, str]

#: The prefix of a library's entry name.
VERSION_PREFIX = "the version of "

#: Follows the digest of a value that is only partly covered, and precedes the cause.
OPAQUE_MARKER = " opaque: "


def describe_differences(earlier: Fingerprint, current: Fingerprint) -> str | None:
    """Return a phrase that names each entry that may differ, or None if all are known to be equal.

    Only common entries are compared. An entry that one side lacks is either reached through a
    common entry that differs, or belongs to grid points that the other side does not have.
    """
    differences = []
    for name, digest in current.items():
        if name not in earlier:
            continue
        if cause := (
            digest.partition(OPAQUE_MARKER)[2] or earlier[name].partition(OPAQUE_MARKER)[2]
        ):
            differences.append(f"{name} cannot be verified, since it reaches {cause}")
        elif digest != earlier[name]:
            versions = f" from {earlier[name]} to {digest}" * name.startswith(VERSION_PREFIX)
            differences.append(f"{name} has changed{versions}")
    return notices.listed(differences, len(differences)) or None


def revert_side_effects(
    current: Fingerprint, before: Fingerprint, after: Fingerprint
) -> Fingerprint:
    """Return `current`, with each entry that is still as a run left it set to what the run found.

    So a cache or a counter that the function itself updates is not taken for an edit.
    """
    return {
        name: before.get(name, digest)
        if after.get(name) == digest and OPAQUE_MARKER not in digest
        else digest
        for name, digest in current.items()
    }
