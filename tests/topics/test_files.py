"""Trees as people keep them."""

import gzip
import json
import random
from contextlib import suppress

import polars as pl
import pytest
import xlsxwriter
import yaml
from hypothesis import given
from hypothesis import strategies as st

from raydist import InputError, load_topics, search
from raydist.readers.layout import Reading
from raydist.readers.trees.topic_column import read_cells
from raydist.topics.sampling import random_tuple, tuple_in_theme
from raydist.topics.tree import cell_for

PATHS = {"Billing/Refunds", "Billing/Other", "Account/Security/Codes", "Account/Other", "Sales"}
FORMS = {
    "indented.txt": "# Ours\nBilling\n  Refunds\n  Other\n\nAccount\n\tSecurity\n\t\tCodes\n\tOther\nSales",
    "bullets.md": "# Topics\n\nAll of them.\n\n- **Billing**\n  - [Refunds](x.md)\n  - Other\n"
    "* Account\n    1. Security\n       - `Codes`\n    2. Other\n- Sales\n",
    "headings.md": "## Billing\n- Refunds\n- Other\n## Account\n- Other\n### Security\n- Codes\n## Sales",
    "colons.txt": "Billing:\n- Refunds\n- Other\nAccount:\n- Security\n  - Codes\n- Other\nSales\n",
    "numbered.txt": "1. Billing\n1.1 Refunds\n1.2 Other\n2. Account\n2.1 Security\n2.1.1 Codes\n"
    "2.2 Other\n3. Sales",
    "drawn.txt": "Billing\n├── Refunds\n└── Other\nAccount\n├── Security\n│   └── Codes\n└── Other\nSales",
    "paths.txt": "Billing > Refunds\nBilling>Other\nAccount > Security > Codes\nAccount > Other\nSales",
    "paths.csv": "Path,Count\nBilling > Refunds,1\nBilling > Other,2\nAccount > Security > Codes,3\n"
    "Account > Other,4\nSales,5",
    "names.yaml": "topics:\n  Billing: Refunds, Other\n  Account:\n    - Security: [Codes]\n    - Other\n"
    "  Sales: Whatever is asked before buying.",
    "records.yml": "- name: Billing\n  children: [Refunds, Other]\n- name: Account\n  subtopics:\n"
    "  - {title: Security, children: [{name: Codes, tags: [x]}]}\n  - name: Other\n- name: Sales",
    "names.json": '{"Billing": ["Refunds", "Other"], "Account": {"Security": ["Codes"], "Other": {}},'
    ' "Sales": null,}',
    "children.json": '[{"id": 1, "name": "Billing", "child_ids": [2, 3]}, {"id": 2, "name": "Refunds"},'
    '{"id": 3, "name": "Other"}, {"id": 4, "name": "Account", "child_ids": [5, 7]},'
    '{"id": 5, "name": "Security", "child_ids": [6]}, {"id": 6, "name": "Codes"},'
    '{"id": 7, "name": "Other"}, {"id": 8, "name": "Sales", "child_ids": []}]',
    "parents.csv": "Our topics;;\nID;Name;Parent ID\n2;Refunds;1.0\n1;Billing;0\n3;Other;1\n4;Account;\n"
    "5;Security;4\n6;Codes;5\n7;Other;4\n8;Sales;NULL",
    "parents.tsv": "topic\tparent\nBilling\t\nRefunds\tBilling\nOther\tBilling\nAccount\t\n"
    "Security\tAccount\nCodes\tSecurity\nOther\tAccount\nSales\t",
    "levels.csv": "id,Level 1,Level 2,Level 3,Notes\n1,Billing,Refunds,,x\n2,Billing,Other,,\n"
    "3,Account,Security,Codes,\n4,Account,Other,,\n5,Sales,,,",
    "merged.csv": "Department,Area,Kind\nBilling,Refunds,\n,Other,\nAccount,Security,Codes\n,Other,\nSales,,",
    "levels.jsonl": "\n".join(
        json.dumps(dict(zip(["l1", "l2", "l3"], path.split("/"), strict=False))) for path in PATHS
    ),
}


def saved(tmp_path, name, text, encoding="utf-8"):
    (path := tmp_path / name).write_bytes(text.encode(encoding))
    return path


def paths(tree):
    return {"/".join(map(tree.name, tree.path(leaf))) for leaf in tree.leaves}


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_every_form_gives_the_same_tree(tmp_path, name, encoding):
    text = FORMS[name] if encoding == "utf-8" else FORMS[name].replace("\n", "\r\n")
    assert paths(load_topics(saved(tmp_path, name, text, encoding))) == PATHS


def test_workbooks_parquet_and_gzip(tmp_path):
    frame = pl.read_csv(FORMS["levels.csv"].encode())
    frame.write_parquet(tmp_path / "t.parquet")
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        frame.write_excel(book, position="B3")
    (tmp_path / "t.yaml.gz").write_bytes(gzip.compress(FORMS["names.yaml"].encode()))
    assert [paths(load_topics(path)) for path in tmp_path.iterdir()] == [PATHS] * 3


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        (
            "t.txt",
            "Bars, restaurants\neGFR >30\nage > 65",
            {"Bars, restaurants", "eGFR >30", "age > 65"},
        ),
        ("t.csv", "Topic\nTax\nWills, trusts\nNA\n", {"Tax", "Wills, trusts", "NA"}),
        ("t.yaml", "- no\n- 1.10\n- on", {"no", "1.10", "on"}),
        ("t.json", '["Tax", "Wills"]', {"Tax", "Wills"}),
        ("t.json", '[["Law", "Tax"], ["Law", "Wills"]]', {"Law/Tax", "Law/Wills"}),
        (
            "t.yaml",
            "Care: {Children: [Growth], Adults: [Falls]}",
            {"Care/Children/Growth", "Care/Adults/Falls"},
        ),
        ("t.yaml", "Code: Rust, Go\nLaw: Tax", {"Code/Rust", "Code/Go", "Law/Tax"}),
        ("t.yaml", "Law: {description: Rules, Tax: , Wills: }", {"Law/Tax", "Law/Wills"}),
        (
            "t.txt",
            "Law\n- Tax\nTolls, fees, etc.\n- Roads and\n  bridges",
            {"Law/Tax", "Tolls, fees, etc./Roads and bridges"},
        ),
        ("t.md", "These are our topics:\n## Law\nOn rules\n- Tax\n## Art", {"Law/Tax", "Art"}),
        (
            "t.txt",
            "1 - Art > Opera\n2 - Art > Film\n3 - Art > 1900",
            {"Art/Opera", "Art/Film", "Art/1900"},
        ),
        (
            "t.csv",
            "Category,Subcategory,Owner\nLaw,Tax,Ann\nLaw,Wills,Bo",
            {"Law/Tax", "Law/Wills"},
        ),
        ("t.csv", "name,level\nLaw,1\nTax,2\nArt,1", {"Law/Tax", "Art"}),
        ("t.csv", "parent,child\nLaw,Tax\nTax,VAT", {"Law/Tax/VAT"}),
        (
            "t.csv",
            "```csv\nCategory,Topic,Status\nLaw,Tax,ok\nLaw,Wills,ok\n```",
            {"Law/Tax", "Law/Wills"},
        ),
        ("t.txt", "L01\nL02\nL03", {"L01", "L02", "L03"}),
        ("t.csv", "Law,Tax\nLaw,Wills\nArt,Opera", {"Law/Tax", "Law/Wills", "Art/Opera"}),
        ("t.csv", "code,description,group\n1a,Tax,Law\n1b,Wills,Law", {"Law/Tax", "Law/Wills"}),
        ("t.csv", "id,name\nT01,Billing\nT02,Sales", {"Billing", "Sales"}),
        ("t.csv", 'Area,Kind\nLaw,"Tax\non land"\nLaw,Wills', {"Law/Tax on land", "Law/Wills"}),
        ("t.csv", 'Area,Kind\n2" pipe,"A\ntopic"\n2" pipe,B', {'2" pipe/A topic', '2" pipe/B'}),
        ("t.csv", 'Area,Kind\nLaw,"A\ntopic\nor two" \nLaw,B', {"Law/A topic or two", "Law/B"}),
        ("t.csv", 'Law,"Tax\non land"\nLaw,Wills', {"Law/Tax on land", "Law/Wills"}),
        (
            "t.csv",
            '"Ours\nCategory,Topic\nLaw,Tax\nLaw,Pipes of 2"',
            {"Law/Tax", 'Law/Pipes of 2"'},
        ),
    ],
)
def test_names_are_read_as_meant(tmp_path, name, text, expected):
    assert paths(load_topics(saved(tmp_path, name, text))) == expected


def test_topics_that_differ_only_in_case_get_a_warning(tmp_path):
    tree = load_topics(saved(tmp_path, "t.txt", "Billing > Tax\nBILLING > Fees\nLaw > TAX"))
    assert [*tree.about.notes] == ["Warning: 'BILLING' and 'Billing' count as two topics."]


def test_columns_can_be_named(tmp_path):
    path = saved(tmp_path, "t.csv", "What,Owner,Where\nTax,Ann,Law\nWills,Ann,Law")
    tree = load_topics(path, reading=Reading(columns={"levels": "Where>What"}))
    assert paths(tree) == {"Law/Tax", "Law/Wills"}


def test_the_writer_hears_a_topics_parent_and_names_select(tmp_path):
    path = saved(tmp_path, "t.txt", FORMS["paths.txt"] + "\nAccount > Other > Rest")
    tree = load_topics(path, include=["billing", "Rest"], exclude="Refunds")
    assert [*map(tree.told, tree.leaves)] == ["Other (Billing)", "Rest (Other, Account)"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.csv", "id,parent,name\n1,,A\n2,3,B\n3,2,C", r"line 4: a cycle \([BC] > "),
        ("t.csv", "id,parent,name\n1,,A\n2,9,B", "line 3: the parent '9' is missing"),
        ("t.csv", "id,parent,name\n1,,A\n1,,B\n2,1,C", "line 3: the id '1' is taken by line 2"),
        ("t.json", '[\n{"id": "a"},\n{"id": "b",\n"child_ids": ["c"]}]', "line 3: the child 'c'"),
        (
            "t.json",
            '[{"id": "a", "children": ["b"]},\n{"id": "b", "children": ["a"]}]',
            "line 2: a cycle",
        ),
        ("t.yaml", "A: &a\n  B: *a", "line 2: a cycle"),
        ("t.yaml", "A: [B\nC: D", "line 2"),
        ("t.txt", "E11.9\nI10\nE1l9x\nJ45", "line 3"),
        ("t.txt", "E11.9\nI10\nA14", "line 3: WHO's ICD-10 has no A14"),
        ("t.txt", "\n# nothing\n", "no topics"),
        ("t.txt", "\n".join(" " * n + "x" for n in range(200)), "line 101: nested deeper"),
        ("t.json", "[" * 100_000, "nested deeper"),
        ("t.yaml", "[" * 100_000, "nested deeper"),
        (
            "t.yaml",
            "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)),
            "aliases",
        ),
    ],
    ids=lambda value: value[:20],
)
def test_errors_name_the_line(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        load_topics(saved(tmp_path, name, text))


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "t.txt").open("wb") as file:
        file.truncate(10**10)
    with pytest.raises(InputError, match="100 MB"):
        load_topics(tmp_path / "t.txt")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.txt", "Our codes\ne119\nI10, J45.909\nA00-A01"),
        ("t.txt", "E11.9 Diabetes\nI10 - Hypertension\nJ45.9\nA00 – A01"),
        (
            "t.csv",
            "Visits;Diagnose;Bezeichnung\n3;E11,9;Diabetes\n4;I10;Hypertonie\n5;J45.9;Asthma\n6;A00-01;Darm",
        ),
        ("t.json", '["E11.9", "I10", "J459", "A00-A01"]'),
        ("t.yaml", "codes: [E11.9, I10, J45.9, A00-A01]"),
        ("t.csv", "E11.9,I10,J45.9,A00-A01"),
        ("t.csv", "MRN,Code\nM123456,E11.9\nM223456,I10\nM323456,J45.9\nM423456,A00-A01"),
        ("t.csv", "Primary diagnosis,Secondary diagnosis\nE11.9,I10\nJ45.9,\nA00,A01"),
        ("t.csv", "From,To\nE11.9,\nI10,I10\nJ45.9,J45.9\nA00,A01"),
        ("t.txt", "E11.9 T2D\nI10 - 22 years\nAsthma (J45.9)\nA00 B12 too\nA01"),
    ],
)
def test_a_list_of_codes_stands_in_icd10(tmp_path, name, text):
    tree = load_topics(saved(tmp_path, name, text))
    assert set(tree.leaves) == {"E11.9", "I10", "J45.9", "A00", "A01"}
    assert tree.ancestors("E11.9") == ["E11", "E10-E14", "IV"]
    assert tree.told("I10") == "Essential (primary) hypertension"


def test_a_national_code_keeps_its_name(tmp_path):
    text = "code,description\nE11.65,Diabetes with hyperglycemia\nI16,Hypertensive crisis"
    tree = load_topics(saved(tmp_path, "t.csv", text), include="IX")
    assert (tree.leaves, tree.name("I16"), tree.path("I16")[0]) == (
        ["I16"],
        "Hypertensive crisis",
        "IX",
    )


@pytest.mark.parametrize(
    "header", ["Patient ID,Name,ICD-10", "Ward,Physician,Code", "Category,Patient,Code"]
)
def test_no_persons_name_reaches_the_writer(tmp_path, header):
    text = f"{header}\nx,Someone,E11.65\nx,Another,I10\ny,A third,s72001A"
    tree = load_topics(saved(tmp_path, "t.csv", text))
    assert tree.leaves == ["E11.6", "I10", "S72.0"]
    assert tree.told("S72.0").startswith("Fracture of neck of femur")
    assert not any(word in str([tree.nodes, tree.about.told]) for word in ("Someone", "third"))


def test_a_topic_column_of_codes():
    tree, topics, _ = read_cells(["E11.9", "e119", "I10 | J45", "C4A"], None)
    assert topics == [("E11.9",), ("E11.9",), ("I10", "J45"), ("C4A",)]
    assert tree.path("I10")[0] == "IX"
    assert read_cells(["I20-I25 Heart", "A00-B99"], load_topics())[1:] == (
        [("I20-I25",), ("A00-B99",)],
        ["A00-B99"],
    )


def test_general_has_about_200_subjects():
    tree = load_topics("general")
    assert 180 <= len(tree.leaves) <= 220
    assert {"Programming", "Mathematics", "Law"} <= set(tree.children(""))


@pytest.mark.parametrize("name", ["emd", "random", "bayes"])
def test_no_tuple_needs_two_patients(name):
    include, rng = ["O10-O16", "N40-N42", "P20-P22", "J10"], random.Random(0)
    tree = load_topics(include=include)
    strategy = search.create(name, tree, k=3, budget=100)
    tuples = [tuple_in_theme(tree, "XV", 3, rng) for _ in range(20)]
    while asked := strategy.ask():
        strategy.tell([(t, [rng.random(), rng.random()]) for t in asked])
        tuples += asked
    assert all(len({leaf[0] for leaf in t} - {"J"}) == 1 for t in tuples + strategy.best(10))
    free = load_topics(include=include, implausible=True)
    assert not all(tree.fits(random_tuple(free, 3, rng)) for _ in range(20))
    with pytest.raises(InputError, match="--implausible"):
        search.create(name, load_topics(include="O10,N40"))


NAMES = st.sampled_from(["Tax", "Café", "Other", "no", "R&D", "a, b", "日本語", "1e3x", "it's"])
TREES = st.recursive(
    st.just({}), lambda inner: st.dictionaries(NAMES, inner, max_size=4), max_leaves=12
)


def walk(tree, above=()):
    for name, below in tree.items():
        yield (*above, name), not below
        yield from walk(below, (*above, name))


@given(TREES.filter(bool))
def test_any_tree_survives_every_form(tmp_path_factory, tree):
    nodes, folder = list(walk(tree)), tmp_path_factory.mktemp("tree")
    ids = {path: str(number) for number, (path, _) in enumerate(nodes, 1)}
    rows = [(id, ids.get(path[:-1]), path[-1]) for path, id in ids.items()]
    forms = {
        "t.json": json.dumps(tree),
        "t.yaml": yaml.safe_dump(tree, allow_unicode=True),
        "t.md": "\n".join(f"{'  ' * len(path)}- {path[-1]}" for path in ids),
        "t.txt": "\n".join(" > ".join(path) for path, leaf in nodes if leaf),
        "t.csv": pl.DataFrame(
            rows[::-1], ["id", "parent", "name"], orient="row", infer_schema_length=None
        ).write_csv(),
    }
    for name, text in forms.items():
        found = load_topics(saved(folder, name, text))
        assert paths(found) == {"/".join(path) for path, leaf in nodes if leaf}, name
        cells = [cell_for(found, [leaf]) for leaf in found.leaves]
        assert read_cells(cells, found)[1:] == ([(leaf,) for leaf in found.leaves], [])


@given(st.sampled_from(list(FORMS)), st.randoms(use_true_random=False))
def test_a_damaged_file_loads_or_gets_our_error(tmp_path_factory, name, rng):
    text, folder = list(FORMS[name]), tmp_path_factory.mktemp("damaged")
    for _ in range(10):
        at = rng.randrange(len(text))
        text[at : at + rng.randrange(4)] = rng.choice('\n\t ,;"[]{}:>-#*&|0\0é')
        with suppress(InputError):
            tree = load_topics(saved(folder, name, "".join(text)))
            assert all(tree.name(leaf) and leaf for leaf in tree.leaves)
