"""Make the API page show each parameter's real default.

The parser of docstrings guesses a default from the text. For example, it takes the first of a set
of choices, and the estimators share their descriptions although their defaults differ.
"""

from inspect import Parameter, getdoc, signature

import griffe

BUILT_IN_TEXTS = {getdoc(kind) for kind in (bool, int, float, str, tuple, list, dict)}


class SignatureDefaults(griffe.Extension):
    def on_object(self, *, obj, **_):
        # Inspection gives a field with a default, such as "", the docstring of that value's type.
        if obj.is_attribute and obj.docstring and obj.docstring.value in BUILT_IN_TEXTS:
            obj.docstring = None
        if not (obj.docstring and (obj.is_class or obj.is_function)):
            return
        parsed = obj.docstring.parse("numpy", warnings=False)
        sections = [each for each in parsed if each.kind is griffe.DocstringSectionKind.parameters]
        if not sections:
            return
        real = signature(griffe.dynamic_import(obj.path)).parameters
        for described in (each for section in sections for each in section.value):
            default = real[described.name].default if described.name in real else Parameter.empty
            described.default = None if default is Parameter.empty else repr(default)
        obj.docstring.parsed = parsed
