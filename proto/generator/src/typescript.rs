//! The Node SDK's generated modules.

use heck::ToLowerCamelCase;

use crate::api::{Api, Field, Flow, Module, Service, Shape, Type};

pub fn files(api: &Api) -> Vec<(String, String)> {
    let modules = api.modules.iter().map(|each| (format!("v1/{}.ts", each.name), module(each)));
    let index = api.modules.iter().map(|each| format!("export type * from \"./v1/{}.js\";\n", each.name)).collect();
    let others = [("v1.ts", index), ("schema.ts", schema(api)), ("errors.ts", errors(api)), ("api.ts", stubs(api))];
    modules.chain(others.map(|(name, text)| (name.to_owned(), text))).collect()
}

fn doc(text: &str, indent: &str) -> String {
    match &*text.replace("*/", r"*\/") {
        "" => String::new(),
        text if text.contains('\n') => {
            format!("{indent}/**\n{indent} * {}\n{indent} */\n", text.replace('\n', &format!("\n{indent} * ")))
        }
        text => format!("{indent}/** {text} */\n"),
    }
}

fn module(module: &Module) -> String {
    let mut code = String::new();
    for (home, names) in &module.imports {
        code +=
            &format!("import type {{ {} }} from \"./{home}.js\";\n", Vec::from_iter(names.iter().cloned()).join(", "));
    }
    for each in &module.enums {
        let values: Vec<_> = each.values.iter().map(|(name, _)| format!("{name:?}")).collect();
        code += &format!("\n{}export type {} = {};\n", doc(&each.doc, ""), each.name, values.join(" | "));
    }
    for message in &module.messages {
        code += &format!("\n{}export ", doc(&message.doc, ""));
        code += &match &*message.fields.iter().map(property).collect::<String>() {
            "" => format!("type {} = Record<string, never>;\n", message.name),
            properties => format!("interface {} {{\n{properties}}}\n", message.name),
        };
    }
    code
}

fn property(field: &Field) -> String {
    let item = match &field.ty {
        Type::String => "string",
        Type::Bool => "boolean",
        Type::Bytes => "Uint8Array",
        Type::Double | Type::Integer(_) | Type::Duration => "number",
        Type::Timestamp => "Date",
        Type::Enum(name) | Type::Message(name) => name,
    };
    let annotation = match field.shape {
        Shape::Plain => format!(": {item}"),
        Shape::Optional => format!("?: {item}"),
        Shape::List => format!(": {item}[]"),
        Shape::Map => format!(": Record<string, {item}>"),
    };
    let unit = if field.ty == Type::Duration { " In milliseconds." } else { "" };
    format!("{}  {}{annotation};\n", doc(format!("{}{unit}", field.doc).trim(), "  "), field.json_name)
}

fn schema(api: &Api) -> String {
    let mut code = "export const ENUMS: Record<string, Record<string, number>> = {\n".to_owned();
    for each in api.enums() {
        let values: Vec<_> = each.values.iter().map(|(name, number)| format!("{name}: {number}")).collect();
        code += &format!("  {}: {{ {} }},\n", each.name, values.join(", "));
    }
    code += "};\n\nexport type Field = [type: string, shape: \"plain\" | \"optional\" | \"list\" | \"map\", oneof: string];\n";
    code += "\nexport const MESSAGES: Record<string, Record<string, Field>> = {\n";
    for message in api.messages() {
        let rows = message.fields.iter().map(|field| {
            format!(
                "\n    {}: {:?},",
                field.json_name,
                [field.ty.schema_name(), field.shape.schema_name(), &field.oneof]
            )
        });
        code += &format!("  {}: {{{} }},\n", message.name, rows.collect::<String>().trim_end_matches(','));
    }
    code + "};\n"
}

fn errors(api: &Api) -> String {
    let mut code = "import { TouchlineError } from \"../failure.js\";\n".to_owned();
    for reason in &api.reasons {
        code += &format!("\n{}export class {} extends TouchlineError {{\n", doc(&reason.doc, ""), reason.class);
        code += &format!("  static override readonly reason = {:?};\n}}\n", reason.name);
    }
    code
}

fn stubs(api: &Api) -> String {
    let mut code = "import type { Abortable, Channel, Stream } from \"../channel.js\";\n".to_owned();
    code += "import type { Init } from \"../codec.js\";\nimport type * as v1 from \"./v1.js\";\n";
    code.extend(api.services.iter().map(service));
    code += &format!("\n{}export class Api {{\n", doc("The services. Those of a session fill in its `sessionId`.", ""));
    let members: Vec<_> = api.services.iter().map(|each| (each.name.to_lower_camel_case(), &each.name)).collect();
    code.extend(members.iter().map(|(member, name)| format!("  readonly {member}: {name}Service;\n")));
    code += "\n  constructor(channel: Channel) {\n";
    code.extend(members.iter().map(|(member, name)| format!("    this.{member} = new {name}Service(channel);\n")));
    code + "  }\n}\n"
}

fn service(service: &Service) -> String {
    let mut code = format!("\n{}export class {}Service {{\n", doc(&service.doc, ""), service.name);
    code += "  constructor(private readonly channel: Channel) {}\n";
    for method in &service.methods {
        let (request, response) = (format!("Init<v1.{}>", method.request), format!("v1.{}", method.response));
        let (parameter, takes, gives, verb) = match method.flow {
            Flow::Unary => ("request", format!("{request} = {{}}"), response, "call"),
            Flow::ServerStream => ("request", format!("{request} = {{}}"), format!("Stream<{response}>"), "stream"),
            Flow::ClientStream => {
                ("requests", format!("Iterable<{request}> | AsyncIterable<{request}>"), response, "send")
            }
        };
        code += &format!("\n{}  {}", doc(&method.doc, "  "), method.name.to_lower_camel_case());
        code += &format!("({parameter}: {takes}, options?: Abortable): Promise<{gives}> {{\n");
        let rpc = [&method.full_name, &method.request, &method.response];
        code += &format!("    return this.channel.{verb}({rpc:?}, {parameter}, options);\n  }}\n");
    }
    code + "}\n"
}
