"""A page source as a tree, in which each node knows its widget and keeps its identity from one look to the next."""

import copy
import re

from lxml import etree

NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Tree:
    def __init__(self):
        self.root = None
        self.widgets = {}
        self.keys = {}

    @classmethod
    def parse(cls, source):
        """Keeps what it can of a malformed source."""
        tree = cls()
        parser = etree.XMLParser(recover=True, huge_tree=True, encoding="utf-8", resolve_entities=False)
        root = etree.fromstring(source.strip().encode() or b" ", parser) if "<" in source else None
        tree.root = etree.Element("hierarchy") if root is None else root
        tree.keys = {node: (hash(source), place) for place, node in enumerate(tree.root.iter("*"))}
        return tree

    def add(self, parent, tag, attributes, widget=None, key=None):
        """Attributes that are None are left out."""
        texts = {name: _text(value) for name, value in attributes.items() if value is not None}
        if parent is None:
            node = self.root = etree.Element(tag, texts)
        else:
            node = etree.SubElement(parent, tag, texts)
        self.keys[node] = (self.keys.get(parent), tag, key or (widget and widget.key))
        self.widgets[node] = widget
        return node

    def node(self, key):
        return next((node for node, each in self.keys.items() if each == key), None)


def _text(value):
    return str(value).lower() if isinstance(value, bool) else NOT_XML.sub("?", str(value))


def xpath(scope, query):
    """Evaluates it in a document that holds `scope` and nothing above it."""
    document = copy.deepcopy(scope)
    originals = dict(zip(document.iter(), scope.iter(), strict=True))
    found = etree.ElementTree(document).xpath(query)
    return [originals[each] for each in found if each in originals] if isinstance(found, list) else []


def serialise(node):
    etree.indent(node)
    return etree.tostring(node, encoding="unicode")
