//! The Python SDK's generated modules.

use heck::ToSnakeCase;

use crate::api::{Api, Field, Flow, Message, Module, Service, Shape, Type};

const KEYWORDS: &str = "and as assert async await break class continue def del elif else except finally for from \
    global if import in is lambda nonlocal not or pass raise return try while with yield";

pub fn files(api: &Api) -> Vec<(String, String)> {
    let modules = api.modules.iter().map(|each| (format!("v1/{}.py", each.name), module(each)));
    let others = [
        ("v1/__init__.py", index(api)),
        ("_schema.py", schema(api)),
        ("errors.py", errors(api)),
        ("aio/_api.py", stubs(api)),
    ];
    modules.chain(others.map(|(name, text)| (name.to_owned(), text))).collect()
}

fn identifier(name: &str) -> String {
    let name = name.to_snake_case();
    if KEYWORDS.split_whitespace().any(|keyword| keyword == name) { name + "_" } else { name }
}

fn docstring(text: &str, indent: &str) -> String {
    let text = text.replace('\\', r"\\").replace(r#"""""#, r#"\"\"\""#).replace('\n', &format!("\n{indent}"));
    match &*text {
        "" => text,
        _ if text.contains('\n') || text.ends_with('"') => format!("{indent}\"\"\"{text}\n{indent}\"\"\"\n"),
        _ => format!("{indent}\"\"\"{text}\"\"\"\n"),
    }
}

fn exports<'n>(names: impl Iterator<Item = &'n str>) -> String {
    let mut names: Vec<_> = names.map(|name| format!("    {name:?},\n")).collect();
    names.sort();
    format!("__all__ = [\n{}]\n", names.concat())
}

fn names(module: &Module) -> impl Iterator<Item = &str> {
    module.enums.iter().map(|each| &*each.name).chain(module.messages.iter().map(|each| &*each.name))
}

fn index(api: &Api) -> String {
    let mut code = docstring("The messages of the API.", "") + "\n";
    for module in &api.modules {
        code += &format!("from .{} import (\n", module.name);
        code.extend(names(module).map(|name| format!("    {name},\n")));
        code += ")\n";
    }
    code + "\n" + &exports(api.modules.iter().flat_map(names))
}

fn module(module: &Module) -> String {
    let mut code = "from __future__ import annotations\n\nimport dataclasses\n".to_owned();
    let mut fields = module.messages.iter().flat_map(|message| &message.fields);
    if fields.any(|field| matches!(field.ty, Type::Duration | Type::Timestamp)) {
        code += "import datetime\n";
    }
    if !module.enums.is_empty() {
        code += "import typing\n";
    }
    for (home, names) in &module.imports {
        code += &format!("\nfrom .{home} import {}", Vec::from_iter(names.iter().cloned()).join(", "));
    }
    code += if module.imports.is_empty() { "" } else { "\n" };
    for each in &module.enums {
        let values: Vec<_> = each.values.iter().map(|(name, _)| format!("{name:?}")).collect();
        code += &format!("\n{} = typing.Literal[{}]\n{}", each.name, values.join(", "), docstring(&each.doc, ""));
    }
    code.extend(module.messages.iter().map(class));
    code
}

fn class(message: &Message) -> String {
    let mut body = docstring(&message.doc, "    ");
    body += if body.is_empty() || message.fields.is_empty() { "" } else { "\n" };
    body.extend(message.fields.iter().map(attribute));
    let body = if body.is_empty() { "    pass\n" } else { &body };
    format!("\n\n@dataclasses.dataclass(kw_only=True, slots=True)\nclass {}:\n{body}", message.name)
}

fn attribute(field: &Field) -> String {
    let (item, zero) = match &field.ty {
        Type::String => ("str", r#""""#),
        Type::Bool => ("bool", "False"),
        Type::Bytes => ("bytes", r#"b"""#),
        Type::Double => ("float", "0.0"),
        Type::Integer(_) => ("int", "0"),
        Type::Duration => ("datetime.timedelta", "None"),
        Type::Timestamp => ("datetime.datetime", "None"),
        Type::Enum(name) => (&**name, r#""unspecified""#),
        Type::Message(name) => (&**name, "None"),
    };
    let (annotation, key, default) = match field.shape {
        Shape::Plain => (item.to_owned(), "default", zero),
        Shape::Optional => (format!("{item} | None"), "default", "None"),
        Shape::List => (format!("list[{item}]"), "default_factory", "list"),
        Shape::Map => (format!("dict[str, {item}]"), "default_factory", "dict"),
    };
    let default = match (field.sensitive || field.ty == Type::Bytes, key) {
        (true, _) => format!("dataclasses.field({key}={default}, repr=False)"),
        (_, "default") => default.to_owned(),
        _ => format!("dataclasses.field({key}={default})"),
    };
    format!("    {}: {annotation} = {default}\n{}", identifier(&field.name), docstring(&field.doc, "    "))
}

fn schema(api: &Api) -> String {
    let mut code = docstring("What the codec needs to know of each type.", "");
    code += "\nENUMS: dict[str, dict[str, int]] = {\n";
    for each in api.enums() {
        let values: Vec<_> = each.values.iter().map(|(name, number)| format!("{name:?}: {number}")).collect();
        code += &format!("    {:?}: {{{}}},\n", each.name, values.join(", "));
    }
    code += "}\n\n# For each field: its name, its name in JSON, its type, its shape and its oneof.\n";
    code += "MESSAGES: dict[str, list[tuple[str, str, str, str, str]]] = {\n";
    for message in api.messages() {
        let rows = message.fields.iter().map(|field| {
            let (ty, shape) = (field.ty.schema_name(), field.shape.schema_name());
            format!("\n        {:?},", (identifier(&field.name), &field.json_name, ty, shape, &field.oneof))
        });
        code += &format!("    {:?}: [{}],\n", message.name, rows.collect::<String>().trim_end_matches(','));
    }
    code + "}\n"
}

fn errors(api: &Api) -> String {
    let mut code = docstring("A class for each reason that a call can fail with.", "");
    code += "\nimport builtins\n\nfrom ._failure import TouchlineError\n\n";
    code += &exports(api.reasons.iter().map(|reason| &*reason.class));
    for reason in &api.reasons {
        let usual = match &*reason.name {
            "INVALID_ARGUMENT" | "INVALID_SELECTOR" => ", ValueError",
            "TIMEOUT" => ", builtins.TimeoutError",
            _ => "",
        };
        let doc = docstring(&reason.doc, "    ");
        code += &format!("\n\nclass {}(TouchlineError{usual}):\n{doc}\n    reason = {:?}\n", reason.class, reason.name);
    }
    code
}

fn stubs(api: &Api) -> String {
    let mut code = docstring("Every RPC, typed.", "");
    code += "\nfrom collections.abc import Iterable\n\nfrom .. import v1\nfrom ._channel import Channel, Stream\n";
    code += "from ._wait import opening\n\n__tracebackhide__ = True\n";
    code.extend(api.services.iter().map(service));
    code += "\n\nclass Api:\n";
    code += &docstring("The services. Those of a session fill in its `session_id`.", "    ");
    code += "\n    def __init__(self, channel: Channel) -> None:\n";
    code.extend(
        api.services
            .iter()
            .map(|each| format!("        self.{} = {}Service(channel)\n", identifier(&each.name), each.name)),
    );
    code
}

fn service(service: &Service) -> String {
    let mut code = format!("\n\nclass {}Service:\n{}", service.name, docstring(&service.doc, "    "));
    code += "\n    def __init__(self, channel: Channel) -> None:\n        self._channel = channel\n";
    for method in &service.methods {
        let (request, response) = (format!("v1.{}", method.request), format!("v1.{}", method.response));
        let (decorator, parameter, takes, gives, verb) = match method.flow {
            Flow::Unary => ("", "request", request, response.clone(), "call"),
            Flow::ServerStream => ("    @opening\n", "request", request, format!("Stream[{response}]"), "stream"),
            Flow::ClientStream => ("", "requests", format!("Iterable[{request}]"), response.clone(), "send"),
        };
        let name = identifier(&method.name);
        code += &format!("\n{decorator}    async def {name}(self, {parameter}: {takes}) -> {gives}:\n");
        code += &docstring(&method.doc, "        ");
        let types = format!("v1.{}, {response}", method.request);
        code += &format!("        return await self._channel.{verb}({:?}, {types}, {parameter})\n", method.full_name);
    }
    code
}
