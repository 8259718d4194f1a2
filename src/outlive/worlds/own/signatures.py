"""A function's signature as a verb's parameters."""

import inspect
import json
from collections.abc import Callable, Mapping
from typing import Annotated, Any, get_type_hints

from pydantic import ConfigDict, Field, PydanticUserError, create_model

from outlive.core.errors import InputError
from outlive.core.json import JsonObject
from outlive.core.verb import Params


class JsonParams(Params):
    """Checked as JSON, in which a string may be a date or an enum's member, and an object a dataclass."""

    model_config = ConfigDict(defer_build=False)

    @classmethod
    def normal(cls, params: JsonObject) -> JsonObject:
        dumped = cls.model_validate_json(json.dumps(params)).model_dump(mode="json", by_alias=True)
        optional = {field.alias for field in cls.model_fields.values() if field.default is None}
        return {name: value for name, value in dumped.items() if value is not None or name not in optional}

    @classmethod
    def properties(cls) -> dict[str, dict[str, Any]]:
        schema = cls.model_json_schema()
        return {name: _inlined(each, schema.get("$defs", {}), ()) for name, each in schema["properties"].items()}

    @classmethod
    def arguments(cls, params: JsonObject) -> dict[str, object]:
        values = cls.model_validate_json(json.dumps(params))
        return {str(field.alias): getattr(values, name) for name, field in cls.model_fields.items()}


def params_of(name: str, function: Callable[..., object]) -> type[JsonParams]:
    """Raises `InputError`."""
    fields: dict[str, Any] = {}
    try:
        hints = get_type_hints(function, include_extras=True)
        for index, each in enumerate(inspect.signature(function).parameters.values()):
            if each.kind not in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
                raise TypeError(f"{each.name} must be a parameter that can be given by name")
            if each.name not in hints:
                raise TypeError(f"{each.name} has no type")
            # Under an alias, as names such as `json` and `schema` are pydantic's own.
            kind = Annotated[hints[each.name], Field(alias=each.name)]  # type: ignore[valid-type, name-defined]
            fields[f"p{index}"] = (kind, ... if each.default is each.empty else each.default)
        params = create_model(name, __base__=JsonParams, **fields)
        params.properties()
    except (TypeError, NameError, PydanticUserError) as error:
        raise InputError(
            f"The verb {name}: {str(error).splitlines()[0].partition('. Set `')[0].rstrip('.')}."
        ) from None
    return params


def _inlined(schema: Any, definitions: Mapping[str, Any], within: tuple[str, ...]) -> Any:
    """The help, the repairs and some providers follow no references."""
    if isinstance(schema, list):
        return [_inlined(each, definitions, within) for each in schema]
    if not isinstance(schema, dict):
        return schema
    own = {key: _inlined(value, definitions, within) for key, value in schema.items() if key != "discriminator"}
    if not isinstance(own.get("$ref"), str):
        return own
    if (name := own.pop("$ref").rpartition("/")[2]) in within:
        raise TypeError(f"the type {name} contains itself")
    target = {key: value for key, value in definitions[name].items() if key != "title"}
    return _inlined(target, definitions, (*within, name)) | own
