"""XML into a tree, within limits and without opening anything that it names."""

from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from service.shapes import limits
from service.shapes.shape import ShapeError


def parse_document(data: bytes) -> Element:
    """Prefixes stay as they are written, since Illustrator's namespaces are often undeclared entities."""
    builder, depth, count = TreeBuilder(), 0, 0
    references = data.count(b"&")

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth, count
        depth, count = depth + 1, count + 1
        limits.check_count(depth, limits.MAX_NESTING, "levels of nesting")
        limits.check_count(count, limits.MAX_ELEMENTS, "elements")
        builder.start(tag, attributes)

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(tag)

    def check_entity(name: str, is_parameter: bool, value: str | None, *_: object) -> None:
        # Illustrator abbreviates namespaces and styles with plain entities, so those must pass.
        if is_parameter or value is None or "&" in value or len(value) * references > limits.MAX_FILE_BYTES:
            raise ShapeError(f"The XML entity {name[:40]!r} is not short, plain text. Save it as plain SVG.")

    parser = expat.ParserCreate()
    parser.buffer_text = parser.specified_attributes = True
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.EntityDeclHandler = builder.data, check_entity
    try:
        parser.Parse(data.lstrip(), True)
    except ShapeError:
        raise
    except (expat.ExpatError, LookupError, ValueError) as error:  # the last two for its declared encoding
        raise ShapeError(f"It is not well-formed SVG: {error}.") from error

    root = builder.close()
    if root.tag.rpartition(":")[2] != "svg":
        raise ShapeError(f"It is not SVG: it starts with <{root.tag[:40]}>.")
    prefix = root.tag.removesuffix("svg") or "svg:"
    for element in root.iter():
        element.tag = element.tag.removeprefix(prefix)
    return root
