-- Written by fastmc 0.3.0 (commit 4748ab6) on Python 3.14, and dumped.
PRAGMA application_id = 1718444915;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "facts" VALUES('seed','11');
INSERT INTO "facts" VALUES('python','"3.14"');
INSERT INTO "facts" VALUES('function','{"": "8a00e44f817fde42f3477cc2b74f7d43", "fm": "77f5ab73d87ad451f3f37ff9cec41aaf", "math": "80fdd606f8cd13a380c757361987deec"}');
INSERT INTO "facts" VALUES('args','"462c6b01761433c7b1db719eb4603a6d"');
CREATE TABLE points (key TEXT PRIMARY KEY, result TEXT NOT NULL, warnings TEXT NOT NULL);
INSERT INTO "points" VALUES('{"a": 1}','{"value": 0.6740587397727504, "odd": [NaN, Infinity, -0.0], "whole": 1152921504606846977}','[]');
INSERT INTO "points" VALUES('{"a": 2.5}','{"value": 0.046853864409417634, "odd": [NaN, Infinity, -0.0], "whole": 1152921504606846977}','[["ConvergenceWarning", "not converged: f was zero on all 1,000 draws; use more draws or a proposal, to reach where it is not"]]');
INSERT INTO "points" VALUES('{"a": "text"}','{"value": 0.0686404895797108, "odd": [NaN, Infinity, -0.0], "whole": 1152921504606846977}','[]');
INSERT INTO "points" VALUES('{"a": [1, 2]}','{"value": 0.6792834509727071, "odd": [NaN, Infinity, -0.0], "whole": 1152921504606846977}','[]');
INSERT INTO "points" VALUES('{"a": {"dict": "27fa6717e284801f430d9bd82a13290c"}}','{"value": 0.5932405367184604, "odd": [NaN, Infinity, -0.0], "whole": 1152921504606846977}','[]');
INSERT INTO "points" VALUES('{"a": {"ndarray": "71e3e970e8cba7fbfcec593068097845"}}','{"value": 0.03878779045919367, "odd": [NaN, Infinity, -0.0], "whole": 1152921504606846977}','[]');
INSERT INTO "points" VALUES('{"a": {"Gamma": "81fec69608deceaebe481dfd544d7b3b"}}','{"value": 0.22315353642344982, "odd": [NaN, Infinity, -0.0], "whole": 1152921504606846977}','[]');
COMMIT;
