"""A model that expands past a limit is refused, whatever makes it expand."""

from pathlib import Path

import pytest

from sim2real.core.errors import InputError
from sim2real.jointed.model.mjcf.loading import read_mjcf
from sim2real.models import expanding, files

INPUTS = Path(__file__).parents[1] / "inputs/files_refused_or_crash"
BODY = '<body name="b"><joint/><geom size=".01"/></body>'


def mjcf(parts="", assets="", other=""):
    return f"<mujoco>{other}<asset>{assets}</asset><worldbody>{parts}</worldbody></mujoco>"


def copies(count, parts):
    return f'<replicate count="{count}" offset="1 0 0">{parts}</replicate>'


def doubling(level):
    """A model that attaches the one before it twice."""
    twice = "".join(f'<attach model="m" body="b" prefix="{side}"/>' for side in "lr")
    return mjcf(f'<body name="b">{twice}</body>', f'<model name="m" file="{level - 1}.xml"/>')


def write(folder, texts):
    """Gives the first file."""
    for name, text in texts.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return folder / next(iter(texts))


VAST_MJCF = {
    "the given case": {"m.xml": (INPUTS / "rep.xml").read_text()},
    "nested": {"m.xml": mjcf(copies(200, copies(" +200", BODY)))},
    "many parts": {"m.xml": mjcf(copies(900, '<geom size="1"/>' * 900))},
    "composite": {"m.xml": mjcf('<body><composite type="cable" count="900000 1 1"/></body>')},
    "flexcomp": {"m.xml": mjcf('<flexcomp name="f" type="grid" dim="3" count="99 99 99"/>')},
    "keyframes": {"m.xml": mjcf(BODY, other='<size nkey="1000000"/>')},
    "included": {
        "m.xml": mjcf(copies(200, '<include file="parts/a.xml"/>')),
        "parts/a.xml": '<mujocoinclude><include file="b.xml"/></mujocoinclude>',
        "parts/b.xml": f"<mujocoinclude>{copies(200, BODY)}</mujocoinclude>",
    },
    "attached": {f"{level}.xml": doubling(level) for level in range(30, 0, -1)} | {"0.xml": mjcf(BODY)},
    "its own asset": {"m.xml": mjcf(BODY, '<model name="m" file="m.xml"/>')},
}


@pytest.mark.parametrize("texts", VAST_MJCF.values(), ids=VAST_MJCF)
def test_an_mjcf_of_too_many_elements_is_refused(tmp_path, texts):
    with pytest.raises(InputError, match="over 20,000 elements"):
        read_mjcf(write(tmp_path, texts))


@pytest.mark.parametrize(
    "asset",
    [
        '<texture name="t" builtin="flat" width="30000" height="30000"/>',
        '<hfield name="h" nrow="30000" ncol="30000" size="1 1 1 1"/>',
    ],
)
def test_an_mjcf_that_generates_too_large_an_asset_is_refused(tmp_path, asset):
    with pytest.raises(InputError, match="over 50,000,000 samples"):
        read_mjcf(write(tmp_path, {"m.xml": mjcf(BODY, asset)}))


def test_an_mjcf_may_replicate_and_attach_within_the_limit(tmp_path):
    texts = {"2.xml": doubling(2), "1.xml": doubling(1), "0.xml": mjcf(BODY + copies(9, '<geom size="1"/>'))}
    _, model = read_mjcf(write(tmp_path, texts))
    assert model.njnt == 4


def xacro(parts):
    return f'<robot name="r" xmlns:xacro="http://www.ros.org/wiki/xacro">{parts}</robot>'


def doubled(first):
    """Properties that are each twice the last."""
    steps = "".join(f'<xacro:property name="p{n + 1}" value="${{p{n} + p{n}}}"/>' for n in range(40))
    return xacro(f'<xacro:property name="p0" value="{first}"/>{steps}<link name="${{p40}}"/>')


VAST_XACRO = {
    "the given case": {"r.xacro": (INPUTS / "wide.xacro").read_text()},
    "includes": {f"{n}.xacro": xacro(f'<xacro:include filename="{n + 1}.xacro"/>' * 2) for n in range(40)}
    | {"40.xacro": xacro("")},
    "blocks": {
        "r.xacro": xacro(
            '<xacro:macro name="twice" params="*b"><a>'
            + '<xacro:insert_block name="b"/>' * 2
            + "</a></xacro:macro>"
            + "<xacro:twice>" * 30
            + "<b/>"
            + "</xacro:twice>" * 30
        )
    },
    "text": {"r.xacro": doubled("word")},
    "lists": {"r.xacro": doubled("${[1]}")},
}


@pytest.mark.parametrize("texts", VAST_XACRO.values(), ids=VAST_XACRO)
def test_a_xacro_that_makes_too_much_is_refused(tmp_path, texts, monkeypatch):
    monkeypatch.setattr(expanding, "_MOST_ELEMENTS", 2000)  # which is reached sooner
    with pytest.raises(InputError, match="over 2,000 elements or 10,000,000 characters"):
        files.read(write(tmp_path, texts), {})


@pytest.mark.parametrize(
    "parts",
    ['<xacro:include filename="r.xacro"/>', '<xacro:macro name="m"><xacro:m/></xacro:macro><xacro:m/>'],
)
def test_a_xacro_without_end_says_so(tmp_path, parts):
    with pytest.raises(InputError, match="calls itself without end, or a file includes itself"):
        files.read(write(tmp_path, {"r.xacro": xacro(parts)}), {})


def test_entities_that_expand_without_bound_are_refused(tmp_path):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    text = f'<!DOCTYPE robot [<!ENTITY e0 "word">{entities}]><robot name="&e12;"/>'
    with pytest.raises(InputError, match="amplification"):
        files.read(write(tmp_path, {"r.urdf": text}), {})
