"""What the generated reference needs, as a hook of MkDocs and an extension of Griffe."""

import re

import griffe


class OwnDefaults(griffe.Extension):
    """Griffe gives parameters that share an entry the default and the type of the first."""

    def on_object(self, *, obj, **_):
        if not (obj.docstring and (obj.is_function or obj.is_class)):
            return
        for section in obj.docstring.parsed:
            if section.kind is griffe.DocstringSectionKind.parameters:
                for entry in section.value:
                    if entry.name in obj.parameters:
                        entry.value = obj.parameters[entry.name].default
                    if not re.search(
                        rf"^(\w+, )*{entry.name}(, \w+)* :", obj.docstring.value, re.M
                    ):
                        entry.annotation = None
