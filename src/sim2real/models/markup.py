"""XML as ROS takes it: with no heed to namespaces, `--` in comments, and space before the declaration."""

import re
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from sim2real.core.errors import InputError


def tree(text: bytes, name: str) -> Element:
    """Parse the elements and their attributes, which is all that a URDF says."""
    builder = TreeBuilder()
    parser = expat.ParserCreate()

    def start(tag: str, attributes: dict[str, str]) -> None:
        builder.start(tag, attributes)
        # Only ros2_control says anything in text. Elsewhere it is layout, which must not change a digest.
        parser.CharacterDataHandler = builder.data if tag == "param" else None

    def end(tag: str) -> None:
        parser.CharacterDataHandler = None
        builder.end(tag)

    parser.StartElementHandler = start
    parser.EndElementHandler = end
    try:
        parser.Parse(tidied(text), True)
    except expat.ExpatError as error:
        line = error.lineno + text.count(b"\n") - tidied(text).count(b"\n")
        raise InputError(
            f"{name} is not readable XML: {expat.ErrorString(error.code)}, on line {line}"
        ) from error
    except (ValueError, LookupError) as error:
        raise InputError(
            f"{name} is in an encoding that cannot be read ({error}); save it as UTF-8"
        ) from error
    return builder.close()


def tidied(text: bytes) -> bytes:
    """The text without comments or leading space. Comments leave their line breaks, for errors to count."""
    return re.sub(rb"(?s)<!--.*?-->", lambda comment: b"\n" * comment[0].count(b"\n"), text).lstrip()
