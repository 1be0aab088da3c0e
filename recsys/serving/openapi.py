"""The service, described in OpenAPI 3.1."""

from importlib.metadata import version
from typing import Any

from pydantic import TypeAdapter

from recsys.serving.messages import Answer, Asking, ForItem, ForSession, ForUser, Health, Refusal

_SCHEMAS = "#/components/schemas/{model}"


def description(has_token: bool) -> dict[str, Any]:
    shapes = [(each, TypeAdapter(each)) for each in (ForSession, Answer, Health, Refusal)]
    _, schemas = TypeAdapter.json_schemas(
        [(each, "validation", adapter) for each, adapter in shapes], ref_template=_SCHEMAS
    )
    body = {"required": True, **_content(ForSession)}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Recsys Explorer", "version": version("recsys-explorer")},
        "paths": {
            "/items/{id}": {"get": _operation(ForItem, parameters=_parameters(ForItem))},
            "/users/{id}": {"get": _operation(ForUser, parameters=_parameters(ForUser))},
            "/recommend": {"post": _operation(ForSession, requestBody=body)},
            "/health": {"get": _operation(Health, Health)},
        },
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
        "security": [{"token": []}] if has_token else [],
    }


def _operation(subject: type, answer: type = Answer, **more: object) -> dict[str, object]:
    responses = {"200": _content(answer), "4XX": _content(Refusal)}
    names = {"operationId": subject.__name__, "summary": subject.__doc__}
    return {**names, **more, "responses": responses}


def _content(shape: type) -> dict[str, object]:
    schema = {"$ref": _SCHEMAS.format(model=shape.__name__)}
    return {"description": shape.__doc__, "content": {"application/json": {"schema": schema}}}


def _parameters(asking: type[Asking]) -> list[dict[str, object]]:
    return [
        {
            "name": name,
            "in": "path" if name == "id" else "query",
            "required": name == "id",
            "description": schema.pop("description"),
            "schema": schema,
        }
        for name, schema in asking.model_json_schema()["properties"].items()
    ]
