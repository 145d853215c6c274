import codecs
import shutil

import pytest

from sim2real.core.errors import InputError
from sim2real.models import files
from sim2real.models.description import Description
from sim2real.models.packages import find_mesh

PLAIN = """<?xml version="1.0"?>
<robot name="r">
  <link name="base"><inertial><mass value="2.5"/></inertial></link>
</robot>
"""
XACRO = """<?xml version="1.0"?>
<robot name="r" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:arg name="heavy" default="false"/>
  <xacro:include filename="$(find parts)/body.xacro"/>
  <xacro:if value="$(arg heavy)"><xacro:body mass="${2 * unit}"/></xacro:if>
  <xacro:unless value="$(arg heavy)"><xacro:body mass="${unit}"/></xacro:unless>
</robot>
"""
BODY = """<robot xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:property name="unit" value="2.5"/>
  <xacro:macro name="body" params="mass">
    <link name="base"><inertial><mass value="${mass}"/></inertial>
      <collision><geometry><mesh filename="file://$(find parts)/body.obj"/></geometry></collision></link>
  </xacro:macro>
</robot>
"""
SAVED = {
    "with a BOM": lambda text: codecs.BOM_UTF8 + text.encode(),
    "with CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "as UTF-16": lambda text: text.encode("utf-16"),
    "on one line": lambda text: text.replace("\n", "").encode(),
    "under a licence": lambda text: f"\n<!-- © -- mine -->\n{text}".encode(),
    "with a Latin-1 comment": lambda text: text.replace("</robot>", "<!-- 90° --></robot>").encode("latin-1"),
    "with a part commented out": lambda text: text.replace(
        "</ro", '<!-- <link name="${x}"/> --></ro'
    ).encode(),
    "with an undeclared prefix": lambda text: text.replace("</robot>", "<sensor:camera/></robot>").encode(),
}


@pytest.fixture(autouse=True)
def no_ros(monkeypatch):
    for variable in ("ROS_PACKAGE_PATH", "AMENT_PREFIX_PATH"):
        monkeypatch.delenv(variable, raising=False)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def parts(folder):
    write(folder / "package.xml", "<package><name>parts</name></package>")
    write(folder / "body.xacro", BODY)
    write(folder / "body.obj", "v 0 0 0")


def mass(path, **arguments):
    return Description(files.read(path, arguments), path).mass.kilograms


def digests(path):
    return files.digest(path, {}), files.digest_of_parts(path, {})


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize(("name", "text"), [("r.urdf", PLAIN), ("r.xacro", XACRO)], ids=["urdf", "xacro"])
def test_a_file_is_read_as_people_save_it(tmp_path, name, text, saved):
    parts(tmp_path)
    (tmp_path / "body.xacro").write_bytes(SAVED[saved](BODY))
    (tmp_path / name).write_bytes(SAVED[saved](text))
    assert mass(tmp_path / name) == 2.5


def test_broken_xml_is_named_with_its_line(tmp_path):
    text = "\n<!--\n\n-->\n" + PLAIN.replace("</link>", "")
    with pytest.raises(InputError, match=r"r\.urdf is not readable XML: mismatched tag, on line 8"):
        mass(write(tmp_path / "r.urdf", text))


def test_another_kind_of_xml_is_named(tmp_path):
    with pytest.raises(InputError, match="it begins with <sdf>"):
        mass(write(tmp_path / "r.sdf", "<sdf/>"))


def test_a_xacro_takes_arguments(tmp_path):
    parts(tmp_path)
    assert mass(write(tmp_path / "r.xacro", XACRO), heavy=True) == 5
    assert mass(tmp_path / "r.xacro") == 2.5


def test_an_argument_with_no_default_is_asked_for(tmp_path):
    with pytest.raises(InputError, match=r"argument load\. Give it a value in robot\.urdf\.arguments"):
        mass(write(tmp_path / "r.xacro", PLAIN.replace("2.5", "$(arg load)")))


def test_a_urdf_may_be_a_xacro_in_all_but_name(tmp_path):
    assert mass(write(tmp_path / "r.urdf", PLAIN.replace("2.5", "$(optenv NO_SUCH_MASS 7)"))) == 7


def test_a_plugins_own_substitutions_do_not_make_a_xacro(tmp_path):
    text = PLAIN.replace("</robot>", '<gazebo><plugin name="${name}"/></gazebo></robot>')
    assert mass(write(tmp_path / "r.urdf", text)) == 2.5


@pytest.mark.parametrize(
    ("folder", "variable"),
    [
        ("ws/src/rover", None),
        ("ws/src/parts", None),
        ("ws/src/parts/parts", None),
        ("ws/src/vendor/common/parts-main", None),
        ("elsewhere/parts-main", "ROS_PACKAGE_PATH"),
        ("elsewhere/share/parts", "AMENT_PREFIX_PATH"),
    ],
)
def test_a_package_is_found(tmp_path, monkeypatch, folder, variable):
    parts(tmp_path / folder)
    if variable:
        monkeypatch.setenv(variable, str(tmp_path / "elsewhere"))
    path = write(tmp_path / "ws/src/rover/urdf/r.xacro", XACRO)
    assert mass(path) == 2.5
    assert find_mesh("package://parts/body.obj", path) == tmp_path / folder / "body.obj"


def test_a_missing_package_is_named_if_it_is_needed(tmp_path):
    with pytest.raises(InputError, match=r"unknown macro name: xacro:body\. No package parts is beside it"):
        mass(write(tmp_path / "r.xacro", XACRO))


def test_a_missing_package_is_noted_if_it_is_only_included(tmp_path):
    text = PLAIN.replace("<link", '<xacro:include filename="$(find lasers)/all.xacro"/><link')
    path = write(tmp_path / "r.xacro", text)
    assert Description(files.read(path, {}), path).missing_packages == {"lasers"}


def test_a_missing_include_is_named_unless_it_is_optional(tmp_path):
    text = PLAIN.replace("<link", '<xacro:include filename="extras.xacro"/><link')
    with pytest.raises(InputError, match=r"there is no .*extras\.xacro"):
        mass(write(tmp_path / "r.xacro", text))
    assert mass(write(tmp_path / "r.xacro", text.replace("filename", 'optional="true" filename'))) == 2.5


@pytest.mark.parametrize("name", ["r.xacro", "r.urdf"])
def test_digests_follow_includes_and_meshes_but_not_folders(tmp_path, name):
    parts(tmp_path / "old")
    first = digests(write(tmp_path / "old" / name, XACRO))
    new = shutil.move(tmp_path / "old", tmp_path / "new")
    assert digests(new / name) == first
    write(new / "body.obj", "v 1 0 0")
    second = digests(new / name)
    write(new / "body.xacro", BODY.replace("2.5", "3"))
    assert len({first, second, digests(new / name)}) == 3


def test_the_digest_that_old_backups_hold_is_unchanged(tmp_path):
    assert files.digest(write(tmp_path / "r.urdf", PLAIN), {}) == "080e4e250c364c11"
