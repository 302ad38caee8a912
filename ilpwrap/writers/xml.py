"""XML: an element for each field, and an <item> for each member of a list."""

from __future__ import annotations

import functools
from pathlib import Path

from lxml import etree

from ilpwrap.controls import for_xml, xml_escape
from ilpwrap.schema import Record, as_text
from ilpwrap.writers.sink import Sink


class XmlSink(Sink):
    def escape(self, character: str) -> str:
        return xml_escape(character)

    def start(self, draft: Path | None) -> None:
        self.stream.write(b'<?xml version="1.0" encoding="UTF-8"?>\n<records>\n')

    def write(self, records: list[Record]) -> None:
        for record in records:
            element = etree.Element("record")
            _fill(element, record)
            self.put(etree.tostring(element, encoding="utf-8") + b"\n")

    def finish(self) -> None:
        self.stream.write(b"</records>\n")


def _fill(element: etree._Element, value: object) -> None:
    if isinstance(value, dict):
        for name, inner in value.items():
            if inner is None:
                continue
            if _is_tag(name):
                _fill(etree.SubElement(element, name), inner)
            else:
                _fill(etree.SubElement(element, "field", name=_text(name)), inner)
    elif isinstance(value, list):
        for item in value:
            _fill(etree.SubElement(element, "item"), item)
    else:
        element.text = _text(value)


def _text(value: object) -> str:
    return for_xml(as_text(value))


@functools.lru_cache(maxsize=1024)
def _is_tag(name: str) -> bool:
    try:
        return etree.QName(name).localname == name
    except ValueError:
        return False
