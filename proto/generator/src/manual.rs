//! The manual's page of RPCs.

use std::fmt::Write;

use crate::api::{Api, Flow, Method};

const HEAD: &str = "\
# The API

The package is `touchline.v1`. [The service](service.md#the-api) says how to call it, and each request links to the file
that explains its fields. A `*` marks a request or a response that is a stream. Both SDKs have every RPC under `api`.

Most requests also take `session_id`, `tab_id`, `timeout` and `observe`, or `page_size` and `page_token`, and most
responses have `outcome` or `next_page_token`. Those are left out here.
";
const COMMON: [&str; 8] =
    ["session_id", "tab_id", "timeout", "observe", "page_size", "page_token", "outcome", "next_page_token"];

/// As text in a cell.
fn cell(doc: &str) -> String {
    doc.replace('\n', " ").replace('|', "\\|").replace('<', "&lt;")
}

fn row(api: &Api, method: &Method) -> String {
    let fields = |name: &str, is_stream: bool| {
        let fields = api.messages().filter(|message| message.name == name).flat_map(|message| &message.fields);
        let own = fields.filter(|field| !COMMON.contains(&&*field.name)).map(|field| format!("`{}`", field.name));
        is_stream.then(|| "\\*".to_owned()).into_iter().chain(own).collect::<Vec<_>>().join(" ")
    };
    let home = api.modules.iter().find(|module| module.messages.iter().any(|message| message.name == method.request));
    format!(
        "| [{}](../proto/touchline/v1/{}.proto) | {} | {} | {} |",
        method.name,
        home.map_or("", |module| &module.name),
        cell(&method.doc),
        fields(&method.request, matches!(method.flow, Flow::ClientStream)),
        fields(&method.response, matches!(method.flow, Flow::ServerStream)),
    )
}

pub fn page(api: &Api) -> String {
    let mut page = HEAD.to_owned();
    for service in &api.services {
        let rows: Vec<_> = service.methods.iter().map(|method| row(api, method)).collect();
        let head = "| RPC | | Takes | Gives |\n|---|---|---|---|";
        let _ = write!(page, "\n## {}Service\n\n{}\n\n{head}\n{}\n", service.name, service.doc, rows.join("\n"));
    }
    page
}
