"""Files as people save them give the right numbers, or a message that says where and why not."""

import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from fastmc.cli.formats import read_table
from fastmc.cli.layout import HEAD

AB = {"a": [1.5, -3.0], "b": [20.0, 4000.25]}
UNNAMED = {"x0": AB["a"], "x1": AB["b"]}
LONG = "a,b\n" + "1.5,2\n" * 300  # what follows is on line 302, below the head


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "data.csv"

    def read(content, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


def values(table):
    return {name: table.parse_column(name).tolist() for name in table.numeric_names}


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n1.5,20\n-3,4000.25\n",
        "\ufeffa,b\r\n1.5,20\r\n-3,4000.25",
        "a,b\r1.5,20\r-3,4000.25\r",
        "a;b\n1,5;20\n-3;4000,25\n",
        "sep=;\na;b\n1,5;20\n−3;4.000,25\n",
        "a\tb\n1,5\t20\n-3\t4\xa0000,25\n",
        "a | b\n1.5 | 20\n-3 | 4'000.25\n",
        "   a        b\n 1.5       20\n  -3  4000.25  \n",
        "a b\n1,5 20\n-3 4000,25\n",
        "a\t\tb\n1.5\t20\n-3\t\t\t4000.25\n",
        '"a" , "b"\n"1.5" , 20\xa0\n-3, "4,000.25"\n',
        'a,b\n"1,5",20\n-3,"4000,25"\n',
        "a,b,\n1.5,20,\n,,\n\n-3,4000.25,\n,,\n  \n",
        ",,\n,a,b\n,1.5,20\n,-3,4000.25\n",
        "Trial of 2020\na,b\n1.5,20\n-3,4000.25\n",
        "Trial, first run;\nYear;2020\n;\na;b\n1,5;20\n-3;4000,25\n",
        '#one, "two\n# 1,2\na,b\n1.5,20\n# step 0.1, 0.2\n-3,4000.25\n#\n',
        "# comment\n" * 300 + "a,b\n" + "# 1, 2\n" * 300 + "1.5,20\n-3,4000.25\n",
        "# made today\n# a b\n1.5 20\n-3 4000.25\n",
        "# a b\n1.5,20\n-3,4000.25\n",
        ",a,b\n0,1.5,20\n1,-3,4000.25\n",
        '"a" "b"\n"1" 1.5 20\n"2" -3 4000.25\n',
        "     a        b\n0  1.5       20\n1   -3  4000.25\n",
        'who,a,b\n"Doe,\nJo",1.5,20\n#2,-3,4000.25\n',
        "who;town;a;b\nZoë;Köln, Süd;1,5;20\nÅsa;Växjö;-3;4000,25\n".encode("cp1252"),
    ],
)
def test_one_table_saved_in_many_ways(read, text):
    assert values(read(text)) == AB


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1.5,20\n-3,4000.25\n", UNNAMED),
        ("1,5 20\n-3 4000,25\n", UNNAMED),
        ("1,5;20\n-3;4000,25\n", UNNAMED),
        ("A,1\nB,2\n", {"x1": [1, 2]}),
        (",0,1\n0,1.5,2\n1,3,4\n", {"0": [1.5, 3], "1": [2, 4]}),
        ("# who,2019,2020\nA,1,2\n", {"2019": [1], "2020": [2]}),
        ("7\n", {"x": [7]}),
        ("# three draws\n1e-3\n2.\n.5\n", {"three draws": [0.001, 2, 0.5]}),
        ("body mass\n1,5\n2\n3,25\n", {"body mass": [1.5, 2, 3.25]}),
        ("Title\n\nn\n1,234,567\n1,000\n", {"n": [1234567, 1000]}),
        ("a,b\n1,5\n2,25\n", {"a": [1, 2], "b": [5, 25]}),
        ("a,b\n1.234,5\n", {"a": [1.234], "b": [5]}),
        ("a;b\n1.234;0,5\n", {"a": [1234], "b": [0.5]}),
        ("n\n1.446E+03\n2.000E+00\n", {"n": [1446, 2]}),
        ("a;b\n1,446E+03;2\n", {"a": [1446], "b": [2]}),
        ("a;b\n1,5;2.5\n", {"a": [1.5], "b": [2.5]}),
        ("who\tn\tnote\nJo Doe\t2\t\n", {"n": [2]}),
        ("year,flow\n1871,\n1872,\n", {"year": [1871, 1872]}),
        ('"wrapped\nname",b\n1,2\n', {"wrapped name": [1], "b": [2]}),
        (npy(np.array([1, 2], dtype=">i2")), {"x": [1, 2]}),
        (npy(np.array([[1.5, 20], [-3, 4000.25]])), UNNAMED),
    ],
)
def test_headers_and_decimal_marks(read, text, expected):
    assert values(read(text)) == expected


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("n\n1.234\n", {"decimal": "."}, {"n": [1.234]}),
        ("n\n1.234\n", {"decimal": ","}, {"n": [1234]}),
        ('n,m\n"1,234",5\n', {"decimal": "."}, {"n": [1234], "m": [5]}),
        ("n,m\n1,5\n", {"decimal": ",", "separator": ","}, {"n": [1], "m": [5]}),
        ("1,5\n2,5\n", {"decimal": ","}, {"x": [1.5, 2.5]}),
        ("1,5\n2,5\n", {"separator": ","}, {"x0": [1, 2], "x1": [5, 5]}),
        ("a:b\n1:2\n", {"separator": ":"}, {"a": [1], "b": [2]}),
        ("é\tb\n1\t2\n".encode("utf-16"), {"encoding": "utf-16"}, {"é": [1], "b": [2]}),
    ],
)
def test_options(read, text, options, expected):
    assert values(read(text, **options)) == expected


@pytest.mark.parametrize("cell", ["abc", "NA", "nan", "-inf", "1e999", "", "1_0", "#N/A", "True"])
@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("a,b\n1,{}\n2,3\n4,5\n", 2),
        ("b,a\n{},1\n2,3\n4,5\n", 2),
        ('Title\n\nwho,b\n"two\nlines",1\n\nB,{}\nC,2\n', 7),
        (LONG + "1,{}\n", 302),
    ],
    ids=["first", "first column", "after gaps", "far down"],
)
def test_a_bad_cell_is_named(read, text, line, cell):
    table = read(text.format(cell))
    assert "b" in table.numeric_names
    with pytest.raises(ValueError, match=f"data.csv: line {line}, column 'b'"):
        table.parse_column("b")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y\nabc\n1\n2\n", "line 2, column 'y': 'abc'"),
        ("NA\n1\n2\n", "line 1, column 'x': 'NA'"),
        ("a,b\nkg,m\n1,2\n", "line 2, column 'a': 'kg'"),
        ("a,b\n1,2\n\na,b\n3,4\n", "line 4, column 'a': 'a'"),
        ("a,b\n1,2\n\nc,d,e\n1,2,3\n4,5,6\n", "line 4: .* more cells"),
        ("a,b\n1,5,2,5\n", "line 2: .* more cells"),
        ("a,b\n1,5\n2\n3\n", "line 3: '2' ends before column 'b'"),
        ("id\tb\t\n1\t5\t7\n2\t6\t8\n", "line 2: .* more cells"),
        ("a,b\n# one\n1,2\n\n# two\n3,inf\n", "line 6, column 'b': 'inf'"),
        ("who,n,m\nA,10,50\nB,20,60\nC,35,70\nSumme,65,180\n", "line 5, column 'n' is the sum"),
        ("n\n4\n5\n6\n7\n8\n9\n39\n", "line 8, column 'n' is the sum of the rows above"),
        (LONG + "1,2,3\n", "line 302: .* more cells"),
        ("a,b\n" + "1," * 5000 + "1\n" + "1,2\n" * 5000, "line 2: .* more cells"),
        (LONG + "1\n", "line 302: '1' ends before column 'b'"),
        ("a,note\n1,x\n2\n", "line 3: '2' ends before column 'note'"),
        ("who,n\nA,1\nB,2\nTotal,3\n", "line 4: 'Total' marks a summary"),
        ('n,who\n1,A\n2,"B\n3,C\n', "line 3 has an open quote"),
        ('n,who\n1,"A\n2,"B\n3,C\n', "line 2 has an open quote"),
        ("n\n12\n1.234\n", "line 3, column 'n': '1.234' .* --decimal"),
        ("n;m\n1,234;5\n", "line 2, column 'n': '1,234' .* --decimal"),
        ("n;m\n1,5;1\n2.5;1\n", "line 3, column 'n': '2.5' has another decimal mark"),
        ("1,5\n2,5\n", "line 1: '1,5' .* --separator ',' or --decimal ,"),
        ("who,2019,2020\nA,1,2\n", "line 1: .* names or data"),
        ("0,1\n0.5,0.25\n", "line 1: .* names or data"),
        ("abc,1\n2.5,3\n4,5\n", "line 1: .* names or data"),
        ("id,2019\n2,3\n4,5\n", "line 1: .* names or data"),
        ("", "no numbers"),
        ("a,b\n", "no numbers"),
        ("title\n" * HEAD + "a\n1\n", f"no numbers in the first {HEAD} lines"),
        ("a\n1\n".encode("utf-16"), "--encoding utf-16"),
        (b"PK\3\4\x14\0\0\0", "save it as CSV"),
        (npy([1, np.nan]), "index 1, column 'x': 'nan'"),
        (npy(np.array([{}])), "holds objects"),
        (npy([1.0, 2.0])[:-3], "cut short"),
        (npy(np.ones((2, 2, 2, 2))), "1 or 2 dimensions"),
        (npy([1j]), "real numbers"),
    ],
    ids=lambda value: repr(value[-24:]),
)
def test_refusals(read, text, message):
    with pytest.raises(ValueError, match=message) as error:
        values(read(text))
    assert "\n" not in str(error.value)


@pytest.mark.parametrize("option", ["separator", "decimal", "encoding"])
def test_bad_options(read, option):
    with pytest.raises(ValueError, match=f"--{option}.*'what'"):
        read("a\n1\n", **{option: "what"})


def test_a_last_row_that_is_the_sum_warns(read):
    with pytest.warns(UserWarning, match="line 5, column 'n' is the sum"):
        assert read("who,n\nA,10\nB,20\nC,35\nSumme,65\n").parse_column("n")[-1] == 65


def test_find(read):
    table = read("Theta,mu,MU,n,n\n1,2,3,4,5\n")
    assert table.names == ["Theta", "mu", "MU", "n", "n"]
    assert [table.find_column(" theta "), table.find_column("MU")] == ["Theta", "MU"]
    for name, problem in [("Mu", "2 columns match"), ("n", "2 columns match"), ("z", "no column")]:
        with pytest.raises(ValueError, match=f"{problem} .* 'Theta', 'mu', 'MU', 'n', 'n'"):
            table.find_column(name)


def test_a_name_may_be_typed_another_way(read):
    table = read("At Bats,Gro\u0308sse\n1,2\n")
    assert [table.find_column("at_bats"), table.find_column("Grösse")] == table.names


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"a\n1\n2\n")))
    assert values(read_table("-")) == {"a": [1, 2]}


@pytest.mark.filterwarnings("ignore:.*is the sum of the rest")
@given(
    arrays(float, (3, 2), elements=st.floats(allow_nan=False, allow_infinity=False)),
    st.sampled_from([",.", ";,", ";.", "\t,", "|.", " .", " ,"]),
    st.sampled_from(["\n", "\r\n", "\n\n"]),
    st.booleans(),
)
def test_floats_round_trip(read, array, marks, newline, has_header):
    separator, decimal = marks
    rows = [["x0", "x1"]] * has_header + [[f"{x:.16e}" for x in row] for row in array]
    table = read(newline.join(separator.join(row).replace(".", decimal) for row in rows))
    assert (
        np.column_stack([table.parse_column("x0"), table.parse_column("x1")]).tobytes()
        == array.tobytes()
    )
