"""Whatever could change the graph is read, or refused by name. The files are in the shapes that their tools save."""

import networkx as nx
import pytest

from ctfcalc.cli.main import main
from ctfcalc.errors import InputError
from ctfcalc.formats.graph_files import graph_from_text
from ctfcalc.formats.graph_objects import graph_from_object
from ctfcalc.grammar.graphs import parse_graph

BOW = "X -> Y; X <-> Y"
TETRAD = "Graph Nodes:\nX;Y;Z\n\nGraph Edges:\n"


def gml(*edges, x="", top="directed 1"):
    listed = " ".join(f"edge [ source {each} ]" for each in edges)
    return f'graph [ {top} node [ id 0 label "X" {x} ] node [ id 1 label "Y" ] {listed} ]'


def graphml(*edges, x="", drawing=""):
    nodes = "".join(
        f'<node id="n{number}">{data}<data key="g"><y:ShapeNode><y:NodeLabel>{name}</y:NodeLabel>{drawn}'
        "</y:ShapeNode></data></node>"
        for number, (name, data, drawn) in enumerate([("X", x, drawing), ("Y", "", "")])
    )
    return (
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns" xmlns:y="http://www.yworks.com/xml/graphml">'
        '<key id="g" yfiles.type="nodegraphics"/><key id="d" attr.name="description"/>'
        f'<graph edgedefault="directed">{nodes}{"".join(edges)}</graph></graphml>'
    )


def yed_edge(source="none", target="standard", line="line", label=""):
    drawing = f'<y:LineStyle type="{line}"/><y:Arrows source="{source}" target="{target}"/>'
    label = f"<y:EdgeLabel>{label}</y:EdgeLabel>"
    return f'<edge source="n0" target="n1"><data key="e"><y:ArcEdge>{drawing}{label}</y:ArcEdge></data></edge>'


def described(source, target, word):
    return f'<edge source="n{source}" target="n{target}"><data key="d">{word}</data></edge>'


def bif(line):
    return f"variable X {{ type discrete[1] {{ a }}; property {line}; }} probability (X) {{}}"


def in_every_format(node, edge):
    """Readers of the graph X -> Y, with these attributes on X and on the edge."""
    network = nx.DiGraph([("X", "Y", edge)])
    network.nodes["X"].update(node)
    on_x, on_edge = (",".join(f'{key}="{value}"' for key, value in given.items()) for given in (node, edge))
    texts = [f"{kind} {{ X [{on_x}] X -> Y [{on_edge}] }}" for kind in ("dag", "digraph")]
    texts += ["\n".join(write(network)) for write in (nx.generate_gml, nx.generate_graphml)]
    if not node:
        texts += [f"from,to,{','.join(edge)}\nX,Y,{','.join(edge.values())}", f"Y\nX Y {edge}"]
    return [lambda: graph_from_object(network), *(lambda text=text: graph_from_text(text) for text in texts)]


@pytest.mark.parametrize(
    ("node", "edge", "meaning"),
    [
        ({"is_latent": "TRUE"}, {}, "X -> Y; latent X"),
        ({"description": "unobserved"}, {}, "X -> Y; latent X"),
        ({"type": "latent"}, {"style": "dashed"}, "X -> Y; latent X"),
        ({"style": "dashed", "measured": "true"}, {}, "X -> Y"),
        ({"color": "red", "note": "a dose", "type": "binary", "rating": "0.25", "selected": "false"}, {}, "X -> Y"),
        ({}, {"e": "<->"}, "X <-> Y"),
        ({}, {"relation": "Bidirected"}, "X <-> Y"),
        ({}, {"dir": "back"}, "Y -> X"),
        ({}, {"style": "dashed", "kind": "->"}, "X -> Y"),
        ({}, {"weight": "-2", "note_study": "trial 4", "lag": "0", "penwidth": "2"}, "X -> Y"),
    ],
)
def test_an_attribute_means_the_same_in_every_format(node, edge, meaning):
    for read in in_every_format(node, edge):
        assert read() == parse_graph(meaning)


@pytest.mark.parametrize(
    ("node", "edge", "message"),
    [
        ({"visible": "false"}, {}, "X has visible=false.*\n.*note_visible"),
        ({"latent": "partly"}, {}, "neither yes nor no"),
        ({"type": "noise"}, {}, "type=noise"),
        ({"latent": "1", "observed": "1"}, {}, "both as latent and as measured"),
        ({"observed": "yes"}, {}, "Y is not marked as observed"),
        ({"style": "dashed"}, {}, "X is drawn.*\n.*latent=true or measured=true"),
        ({"comment": "often not measured"}, {}, "may be hidden"),
        ({"type": "selection"}, {}, "of units or of a population"),
        ({"selected": "true", "SUID": "7"}, {}, "Cytoscape"),
        ({"missing": "R"}, {}, "names no variable"),
        ({"domain": "0,1"}, {}, "no list"),
        ({}, {"confounded": "1"}, "confounded=1"),
        ({}, {"correlation": "0.4"}, "correlation=0.4"),
        ({}, {"type": "covariance"}, "no kind of edge"),
        ({}, {"kind": "->", "arrow": "<->"}, "given as -> and as <->"),
        ({}, {"style": "dotted"}, "X -> Y is drawn"),
        ({}, {"comment": "a hidden cause"}, "may mean something else"),
        ({}, {"comment": "--"}, "may mean something else"),
        ({}, {"arrowtail": "odot"}, "not drawn"),
        ({}, {"arrowhead": "dot"}, "the shape dot"),
    ],
)
def test_an_attribute_is_refused_alike_in_every_format(node, edge, message):
    for read in in_every_format(node, edge):
        with pytest.raises(InputError, match=message):
            read()


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        (graphml(yed_edge(), yed_edge(source="standard", line="dashed")), BOW),
        (graphml(yed_edge(), yed_edge(target="none", line="dashed", label="&lt;-&gt;")), BOW),
        (graphml(yed_edge(source="delta", target="none")), "Y -> X"),
        (graphml(yed_edge(source="transparent_circle")), "learned pag; X o-> Y"),
        (graphml(described(0, 1, ""), described(0, 1, "U"), described(1, 0, "U")), BOW),
        (graphml('<edge source="n0" target="n1" directed="false"/>'), "X -- Y"),
        (graphml(x='<data key="d">latent</data>', drawing='<y:BorderStyle type="dashed"/>'), "latent X; Y"),
        (
            gml(
                '0 target 1 graphics [ targetArrow "standard" ]',
                '0 target 1 graphics [ sourceArrow "standard" targetArrow "standard" ]',
            ),
            BOW,
        ),
        (gml('0 target 1 graphics [ sourceArrow "standard" ]'), "Y -> X"),
        (gml('0 target 1 graphics [ arrow "first" ]'), "Y -> X"),
        (gml("1 target 0 value 1.0 directed 1", top=""), "Y -> X"),
        (gml("1 target 0", top="directed 0"), "X -- Y"),
        ("digraph { 0 [name=X]; 1 [name=Y]; 0 -> 1 }", "X -> Y"),
        ("digraph { subgraph cluster_latent { U } U -> X }", "U -> X; latent U"),
        ('digraph { rankdir=LR; node [shape=box, fontname=Arial]; X -> Y [label="0.70"] }', "X -> Y"),
        ("dag { unmeasured_in_2020 [measured] }", "unmeasured_in_2020"),
        ("digraph { X -> Y [key=0]; X -> Y [key=1, kind=<->] }", BOW),
        ("digraph { X -> Y [weight=0] }", "X -> Y"),
        (graphml('<edge source="n0" target="n1" type="undirected"/>'), "X -- Y"),
        ("latent U\nlatent A\n\nU -> X", "U -> X; latent U; latent A"),
        ('A <- "y ~ x"', '"y ~ x" -> A'),
        ("from,to,note\nX,Y,n=40", "X -> Y"),
        ("from,to,e\nX,Y,->\nX,Y,<->", BOW),
        ("from,to,\nX,Y,\nX,Y,<->", BOW),
        ("from,to,latent\nU,,1\nU,X,", "U -> X; latent U"),
        ("Source,Target,Type,Id,Label,timeset,Weight\nX,Y,Directed,0,,,1\nY,Z,Undirected,1,,,1", "X -> Y -- Z"),
        (
            '"","name","x","y","direction","to","xend","yend","circular","status","adjusted"\n'
            '"1","U",0,1,"->","Y",1,1,FALSE,"latent","unadjusted"\n"2","Y",1,1,NA,NA,NA,NA,FALSE,NA,"unadjusted"',
            "U -> Y; latent U",
        ),
        ("# coding: rows\n,X,Y\nX,,1\nY,,", "X -> Y"),
        ("# coding: rows\n,X,Y\nX,NA,1\nY,0,NA", "X -> Y"),
        ("# coding: columns\n[[0 0 0]\n [2 0 0]\n [0 4 0]]", "X1 -> X2 -> X3"),
        ("array([[ 0., -1.],\n       [ 1.,  0.]])", "X1 -> X2"),
        (TETRAD + "1. X --> Y [X --> Y pd pl]:1.0000;[edge]:1.0000 pd pl", "learned pag; X -> Y; Z"),
        (TETRAD + "1. X --> Y [X --> Y]:1.0000\n2. Y ... Z [Y --> Z]:0.1000;[no edge]:0.9000", "X -> Y; Z"),
        (TETRAD + "1. X --> Y\n2. X <-> Y", BOW + "; Z"),
        (TETRAD + "1. X --> Y\n2. X <-> Z", "X -> Y; X <-> Z"),
        (TETRAD + "1. X --> Y\n2. Y <-> Z\nGraph Attributes:\nlearned: no", "X -> Y <-> Z"),
        ("X E\nY O @1,1\n\nX Y", "X -> Y"),
        ("from to\nX E\nY O\n\nX Y", "X -> E; Y -> O; X -> Y"),
        (bif("latent = true"), "latent X"),
        (bif("weight = None"), "X"),
    ],
    ids=lambda text: text[-30:],
)
def test_what_a_tool_saves_is_read(text, meaning):
    assert graph_from_text(text) == parse_graph(meaning)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (graphml(yed_edge(), yed_edge(target="none", line="dashed")), "X -- Y is drawn with the style dashed"),
        (graphml(yed_edge(), yed_edge(target="none")), "both X -- Y and X -> Y"),
        (graphml(drawing='<y:BorderStyle type="dashed"/>'), "X is drawn"),
        (graphml('<hyperedge><endpoint node="n0"/></hyperedge>'), "hyperedge"),
        ('<?xml version="1.0"?><gexf/>', "<gexf> is not read"),
        (gml('0 target 1 graphics [ targetArrow "standard" ]', "0 target 1 graphics [ width 2 ]"), "both X -- Y"),
        (gml(x='graphics [ outlineStyle "dashed" ]'), "X is drawn"),
        (gml(x="isGroup 1"), "isGroup"),
        ("digraph { U [shape=circle]; X [shape=box]; U -> X }", "U is drawn round among boxes"),
        ("digraph { U [shape=point]; U -> X }", "U is drawn"),
        ('digraph { T [label="latent infection"] }', "may be hidden"),
        ('digraph { latent="U"; U -> X }', "the graph has latent"),
        ("dag { 'hot weather' -> X }", "single quotes(?s:.*)double quotes"),
        ("from,to,type\nX,Y,->\nY,Z,", "line 3 has nothing under type"),
        ("from,to,type\nX,,->", "line 2 has nothing under to"),
        ("from,to,weight\nX,Y,2\nTotal,,2", "line 3 has nothing under to"),
        ("Var1,Var2,value\nX,Y,1\nZ,Y,0.0", "line 3 has the value 0"),
        ("child_node parent_node\nY X", "line 1 may be a header or an edge"),
        ("from;to;Art\nX;Y;ungerichtet", "Art=ungerichtet"),
        ("from,to,type,type\nX,Y,<->,->", "two columns"),
        ("A,B\nfrom,to\nB,C", "line 1 may be a header or an edge"),
        ("start end\nend cure", "line 1 may be a header or an edge"),
        ("X,Y,1\nY,Z,0\nX,Z,2\nW,Z,3", "may be no edge"),
        ('"","from","to"\n"1","X","Y"\n"2","Y","X"', r"cycle(?s:.*)kind: --.*amat\(\)"),
        (",dose,level,cure\ndose,0,0,0\nlevel,1,0,0\ncure,0,1,0", "coding: rows"),
        ("[[0 0 0]\n [2 0 0]\n [0 4 0]]", "coding: rows"),
        ("# coding: columns\n,X,Y,Z\nX,0.0,,0.0\nY,,0.0,0.0\nZ,0.7,0.5,0.0", "row X, column Y\n.*A <-> B"),
        ("# coding: columns\n0 nan\nnan 0", "row X1, column X2\n.*A <-> B"),
        ("# coding: rows\n0 100\n100 0", "another kind of edge"),
        ("# coding: rows\n0 0.5\n0.2 0", "may be a cycle"),
        (TETRAD + "1. X --> Y\n2. Y <-> Z", "learned: no"),
        (TETRAD + "Dotted underline triples:\n<X, Y, Z>", "dotted underline"),
        ("X E\nY O\n\nX Y", "old model code"),
        ("y ~x\nx ~z", "lavaan"),
        ("model <- '\n  # paths\n  f =~ a + b\n'", "lavaan"),
        ('dag <- dagify(cure ~ dose + age, exposure = "dose")', "writeLines"),
        ("[A][B|A][C|A:B]", "arcs"),
        ("1 X\n2 Y\n#\n1 2", "mixes numbers and names"),
        ("*Vertices 2\n*Arcs\n1 2", "no graph format"),
        (bif('"a hidden node"'), "may be hidden"),
    ],
    ids=lambda text: text[-30:],
)
def test_what_is_ambiguous_gets_a_message_and_no_guess(text, message):
    with pytest.raises(InputError, match=message):
        graph_from_text(text, "study.txt")


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ('digraph { H [label="Unobserved Confounders"]; H -> Y }', "H"),
        ('digraph { subgraph cluster0 { label="Latent variables"; H } H -> Y }', "H"),
        ('dag { "Unobserved Confounders" -> Y }', "Unobserved Confounders"),
        ("from,to\nskill (unmeasured),Y", "skill (unmeasured)"),
    ],
)
def test_a_variable_that_is_called_unobserved_is_latent(text, name):
    with pytest.warns(UserWarning, match="read as latent"):
        assert graph_from_text(text).latent == {name}


@pytest.mark.parametrize("label", ["3", '"(0, 2)"', "10"])
def test_a_whole_number_on_an_edge_may_be_a_lag(label):
    with pytest.raises(InputError, match="may be a time lag") as caught:
        graph_from_text(f"digraph {{ A -> B [label={label}] }}")
    advice = caught.value.fix.rpartition(": ")[2]
    assert graph_from_text(f"digraph {{ {advice} A -> B [label={label}] }}") == parse_graph("A -> B")


@pytest.mark.parametrize("attributes", ["label=0", "label=0.5", "label=3, weight=3"])
def test_other_numbers_on_an_edge_are_no_lags(attributes):
    assert graph_from_text(f"digraph {{ A -> B [{attributes}] }}") == parse_graph("A -> B")


@pytest.mark.parametrize(
    ("text", "cause"), [("outcome,predictor\nY,X", "header or an edge"), ("from,to,strength\nX,Y,0", "may be no edge")]
)
def test_a_line_that_may_be_no_edge_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        graph_from_text(text)


@pytest.mark.parametrize("marks", ["U, V [style=dashed]", "X [shape=box]; U, V [shape=circle]"])
def test_naming_a_variable_latent_settles_its_looks_and_no_others(marks, capsys):
    words = ["convert", f"digraph {{ {marks}; U -> X [style=dashed]; V -> X }}", "--latent"]
    assert main([*words, "U"]) == 2
    assert "variable V" in capsys.readouterr().err
    assert main([*words, "U, V"]) == 0
    assert parse_graph(capsys.readouterr().out).latent == {"U", "V"}
