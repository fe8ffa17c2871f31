import contextlib
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ctfcalc.errors import InputError
from ctfcalc.formats.graph_files import graph_from_text, read_graph
from ctfcalc.grammar.graphs import parse_graph

BIF = """network "n" { property "a { b"; }
variable Z { type discrete [ 2 ] { <7.5, >=7.5 }; property position = (1, 2); }  // variable Q { }
variable "X" { type discrete[2] { "very low" "01" }; }
/* probability ( Z | Y ) { } */
variable Y { type discrete [ 2 ] { yes, no }; }
probability ( Z ) { table 0.5, 0.5; }
probability ( "X" "Z" ) { table 0.5 0.5 0.5 0.5; }
probability ( Y | X, Z ) { default 0.5, 0.5; }
"""
GRAPHML = """<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="n" for="node" attr.name="name" attr.type="string"/>
<key id="h" for="node" attr.name="latent" attr.type="boolean"><default>false</default></key>
<graph edgedefault="directed">
<node id="n0"><data key="n">Z</data></node><node id="n1"><data key="n">X</data></node>
<node id="n2"><data key="n">Y</data></node>
<edge source="n0" target="n1"/><edge source="n0" target="n2"/><edge source="n1" target="n2"/>
</graph></graphml>
"""
TRIANGLES = {
    "text": "# a comment\nZ -> X -> Y\nZ -> Y\n",
    "dagitty": 'dag {\nbb="0,0,1,1"\n// a comment\n"Z" -> {X Y} [beta=-.5]\nY <- X\n}\n',
    "dagitty in R": "g <- dagitty('dag {\nZ -> X -> Y <- Z\n}')\n",
    "old dagitty": "X E @0,1\nY O @1,1\nZ 1 @0.5,0\n\nX Y @1,2\nZ X Y\n",
    "dot": '/* a */ strict digraph "G" {\nnode [shape=box]; Z:e -> subgraph s { X, Y }\nY -> X [dir=back]\n}\n',
    "dot with labels": 'digraph {\n0 [label=Z] 1 [label=<<b>X</b>>] 2 [label=""+"Y"]\n0->{1->2} 2->0 [style=invis]}',
    "gml": 'Creator "x"\ngraph [ directed 1\nnode [id 0 label "Z"] node [id 1 label "X"] node [id 2 label "Y"]\n'
    "edge [source 0 target 1] edge [source 0 target 2] edge [source 1 target 2] ]\n",
    "graphml": GRAPHML,
    "bif": BIF,
    "tetrad": 'Graph Nodes:\nX;Y;"Z"\n\nGraph Edges:\n1. Z --> X # a comment\n2. Y <-- Z [no edge]:0.1;\n3. X --> Y\n'
    "\nGraph Attributes:\nBIC: -1.5\n",
    "fusion": '<NODES>\nX "the cause" 1,2\nY\nZ\n\n<EDGES>\nZ -> X\n"Z" -> Y 0.5\nX->Y\n',
    "edge list": "# from -> to\nZ X\nZ Y\nX Y\n",
    "edge list of networkx": "Z X {}\nZ Y {'weight': 2}\nX Y {}\n",
    "edge list of R": '"","to","from"\n"1","X","Z"\n"2","Y","Z"\n"3","Y","X"\n',
    "edge list with semicolons": "sep=;\nZ;X\nZ;Y\nX;Y\n",
    "edge list with kinds": "Source,Type,Target\nZ,->,X\nY,<-,Z\nX,directed,Y\n",
    "matrix": "# coding: rows\n,X,Y,Z\nZ,1,1,0\nX,0,1,0\nY,0,0,0\n",
    "matrix of R": "# coding: rows\nX Y Z\nX 0 1 0\nY 0 0 0\nZ 1 1 0\n",
    "matrix with a header": "# coding: rows\nX\tY\tZ\n0\t1.0\t0\n0\t0\t0\n1\t1\t0\n",
    "matrix of causal-learn": "X,Y,Z\n0,-1,1\n1,0,1\n-1,-1,0\n",
    "matrix by columns": "# coding: columns\nX,Y,Z\n0,0,.5\n-2,0,3\n0,0,0\n",
}


@pytest.mark.parametrize("name", TRIANGLES)
def test_every_format_is_recognised_also_as_windows_saves_it(name, tmp_path):
    (path := tmp_path / "graph").write_bytes(TRIANGLES[name].replace("\n", "\r\n").encode("utf-8-sig"))
    assert graph_from_text(TRIANGLES[name]) == read_graph(path) == parse_graph("Z -> X -> Y; Z -> Y")


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("dag { A.1 <-> 2; U [latent] node }", '"A.1" <-> "2"; latent U; node'),
        ("pdag { A -- B }", "learned cpdag; A -- B"),
        ("mag { A -> B }", "learned pag; A -> B"),
        ("pag { A @-> B <-@ C @-@ D }", "learned pag; A o-> B; C o-> B; C o-o D"),
        ("graph { A -- B }", "A -- B"),
        ("digraph { { edge [dir=both]; A -> B } B -> C }", "A <-> B; B -> C"),
        ('digraph { A; { node [observed="no"]; U -> A } B }', "U -> A; latent U; B"),
        ("digraph { A -> B [dir=both, arrowtail=none] }", "A -> B"),
        ("Graph Nodes:\nA;B;(U)\nGraph Edges:\n1. A <-> B", "A <-> B; latent U"),
        ("Graph Nodes:\nA;B\nGraph Edges:\n1. A --> B pd nl", "learned pag; A -> B"),
        (
            "Graph Nodes:\nA;B;C\nGraph Edges:\n1. A --- B\n2. B --- C\nAmbiguous triples (i.e. so):\n<C, B, A>",
            "learned cpdag; A -- B -- C; unsure A, B, C",
        ),
        ("<NODES>\nA\nB\nU latent\n<EDGES>\nA -- B", "A <-> B; latent U"),
        ("0 -1\n-1 0", "learned cpdag; X1 -- X2"),
        ("0 2 0\n1 0 2\n0 3 0", "learned pag; X1 o-> X2 -> X3"),
        ("0 4\n5 0\n# coding: causal-learn", "X1 -> X2; X1 <-> X2"),
        ("0 1\n1 2", '"0" -> "1" -> "2"'),
        ("from,to\nblood pressure,Y\nW,", '"blood pressure" -> Y; W'),
        ("A\nB", "A; B"),
        ("A; B\nC; D", "A; B; C; D"),
        ("latent U\nlatent V\nA", "latent U; latent V; A"),
        ("dag -> graph; network -> variable", "dag -> graph; network -> variable"),
        (GRAPHML.replace("false", "true"), "Z -> X -> Y; Z -> Y; latent X; latent Y; latent Z"),
    ],
    ids=lambda text: text[:30],
)
def test_marks_keep_their_meaning(text, meaning):
    assert graph_from_text(text) == parse_graph(meaning)


def test_roles_positions_and_domains_are_kept():
    graph = graph_from_text('dag { X [exposure,pos="1,-2"] Y [o] Z [adjusted] }')
    assert (graph.exposures, graph.outcomes, graph.adjusted, graph.positions) == (
        ("X",),
        ("Y",),
        ("Z",),
        {"X": (1, -2)},
    )
    assert graph_from_text('digraph { X [pos="1,2!"] }').positions == {"X": (1, -2)}
    assert graph_from_text("graph [ node [ id 0 graphics [ x 1 y 2 ] ] ]").positions == {"0": (1, 2)}
    network = graph_from_text(BIF)
    assert network.domains == {"Z": ("<7.5", ">=7.5"), "X": ("very low", "1"), "Y": ("yes", "no")}
    assert network.positions == {"Z": (1, 2)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("pag { A @-- B }", "selection"),
        ("mag { A -- B }", "A -- B stands for selection"),
        ("digraph { A -> B [time_lag=2] }", "time lag"),
        ("from,to,time_lag\nA,B,1", "time lag"),
        ("<NODES>\nA\n<EDGES>\n<POPULATIONS>\nsource: A", "POPULATIONS"),
        ("Graph Nodes:\nA;B\nGraph Edges:\n1. A --> B\n2. B --> A", "cycle: A -> B -> A"),
        ("Graph Nodes:\nAge;B\nGraph Edges:\n1. Ag --> B", "(?s)line 4.*Did you mean Age"),
        ("Graph Nodes:\nA;B", "complete"),
        ("dag {\nA -> B\n", "line 2, column 7: this DAGitty text ends too early"),
        ("dag { A-B -> C }", "line 1, column 8"),
        ("dag { A -> B, C -> D }", "no comma"),
        ("digraph { A } digraph { B }", "column 15"),
        ("digraph " + "{" * 5000 + "}" * 5000, "nested"),
        ("digraph { 0 [label=A] 1 [label=A] }", "two nodes are named A"),
        ("graph [ node [ id 0 ]", "GML"),
        (GRAPHML[:-20], "GraphML"),
        ('<?xml version="1.0"?><!DOCTYPE g [<!ENTITY a "b">]><graphml/>', "entity"),
        (BIF[: BIF.rindex("probability")], "Y has no probability block"),
        (BIF[:-9], "line 8, column 1"),
        (BIF.replace("X, Z", "X, W"), "W is not a declared variable"),
        (BIF.replace("yes, no", "yes"), "declares 2 values and lists 1"),
        ("0 1\n1 0", "coding: rows"),
        ("0 0.5\n0 0", "coding: rows"),
        ("0 0 0 1\n0 1 0 0\n0 0 0 0\n0 0 0 0", "on the diagonal"),
        (",A,B\nA,0,1\nC,0,0", "column B and no such row"),
        ("cause_name,effect_name\nA,B\nB,C", "line 1 may be a header or an edge"),
        ("A B C\nB C D", "line 1 is not an edge"),
        ("A: B\nB: C", "line 1 is in no graph format"),
        ('{"nodes":[],"links":[]}', "line 1 is in no graph format"),
        ("0 1 0\n0 0 1", "no square"),
        ("from,to\nage,Y\nAge,X", "both age and Age"),
    ],
    ids=lambda text: text[:30],
)
def test_what_cannot_be_kept_is_refused_by_name(text, message):
    with pytest.raises(InputError, match=message) as caught:
        graph_from_text(text, "study.txt")
    assert caught.value.source == "study.txt"


@pytest.mark.filterwarnings("ignore")
@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(
    st.sampled_from(list(TRIANGLES.values())),
    st.integers(0, 500),
    st.integers(0, 9),
    st.text('"{}[],;\n\t -><0x', max_size=3),
)
def test_damaged_text_gives_a_graph_or_an_input_error(text, start, length, inserted):
    start %= len(text)
    with contextlib.suppress(InputError):
        assert graph_from_text(text[:start] + inserted + text[start + length :]).variables


def test_our_own_text_loads_no_other_reader():
    program = """import sys
from ctfcalc.formats.graph_files import graph_from_text
graph_from_text("Z -> X"), graph_from_text('# a comment\\n"a b" -> Y')
print(*sys.modules)"""
    loaded = subprocess.run([sys.executable, "-c", program], check=True, capture_output=True, text=True).stdout.split()
    assert not {"numpy", "networkx", "pandas", "ctfcalc.formats.draft"} & set(loaded)


def test_spaces_may_part_the_parents_after_a_bar_in_bif():
    variables = "".join(f"variable {name} {{ type discrete[2] {{ t f }}; }}\n" for name in "abc")
    text = f"network n {{}}\n{variables}probability (a) {{}}\nprobability (b) {{}}\nprobability (c | a b) {{}}"
    assert sorted(map(str, graph_from_text(text).edges)) == ["a -> c", "b -> c"]
