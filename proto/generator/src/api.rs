//! The descriptors, reduced to what both languages need.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail, ensure};
use heck::{ToShoutySnakeCase, ToUpperCamelCase};
use prost_reflect::{
    DescriptorPool, EnumDescriptor, FieldDescriptor, FileDescriptor, Kind, MessageDescriptor, MethodDescriptor,
};

const PACKAGE: &str = "touchline.v1";
/// Its messages describe the API to tools.
const OPTIONS: &str = "options";

pub struct Api {
    pub modules: Vec<Module>,
    pub services: Vec<Service>,
    pub reasons: Vec<Reason>,
}

/// The types of one proto file.
pub struct Module {
    pub name: String,
    /// The names that it uses from each other module.
    pub imports: BTreeMap<String, BTreeSet<String>>,
    pub enums: Vec<Enum>,
    pub messages: Vec<Message>,
}

pub struct Enum {
    pub name: String,
    pub doc: String,
    /// In lower case and without their prefix, with their numbers. The default comes first.
    pub values: Vec<(String, i32)>,
}

pub struct Message {
    pub name: String,
    pub doc: String,
    pub fields: Vec<Field>,
}

pub struct Field {
    pub name: String,
    pub json_name: String,
    pub doc: String,
    pub ty: Type,
    pub shape: Shape,
    /// Empty when it is in none.
    pub oneof: String,
    pub sensitive: bool,
}

#[derive(PartialEq)]
pub enum Type {
    String,
    Bool,
    Bytes,
    Double,
    /// With its name in the schema, which gives its range.
    Integer(&'static str),
    Duration,
    Timestamp,
    Enum(String),
    Message(String),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    /// Has a default in place of being unset.
    Plain,
    Optional,
    List,
    /// From strings.
    Map,
}

pub struct Service {
    /// Without "Service".
    pub name: String,
    pub doc: String,
    pub methods: Vec<Method>,
}

pub struct Method {
    pub name: String,
    pub full_name: String,
    pub doc: String,
    pub request: String,
    pub response: String,
    pub flow: Flow,
}

#[derive(Clone, Copy)]
pub enum Flow {
    Unary,
    ServerStream,
    ClientStream,
}

pub struct Reason {
    pub name: String,
    pub class: String,
    pub doc: String,
}

impl Api {
    pub fn read(pool: &DescriptorPool) -> Result<Self> {
        let files: Vec<_> = pool.files().filter(|file| file.package_name() == PACKAGE).collect();
        let with_messages = files.iter().filter(|file| file.messages().len() > 0 && module_name(file) != OPTIONS);
        let services = files.iter().flat_map(FileDescriptor::services).map(|service| {
            Ok(Service {
                name: service.name().trim_end_matches("Service").to_owned(),
                doc: comment(&service.parent_file(), service.path()),
                methods: service.methods().map(|each| method(&each)).collect::<Result<_>>()?,
            })
        });
        let reasons = pool.get_enum_by_name(&format!("{PACKAGE}.Reason")).context("the API has no reasons")?;
        let reasons = reasons.values().filter(|value| value.number() != 0).map(|value| {
            let name = value.name().trim_start_matches("REASON_").to_owned();
            let class = format!("{}Error", name.trim_end_matches("_ERROR").to_upper_camel_case());
            Reason { name, class, doc: comment(&value.parent_file(), value.path()) }
        });
        Ok(Self {
            modules: with_messages.map(module).collect::<Result<_>>()?,
            services: services.collect::<Result<_>>()?,
            reasons: reasons.collect(),
        })
    }

    pub fn messages(&self) -> impl Iterator<Item = &Message> {
        self.modules.iter().flat_map(|module| &module.messages)
    }

    pub fn enums(&self) -> impl Iterator<Item = &Enum> {
        self.modules.iter().flat_map(|module| &module.enums)
    }
}

impl Type {
    /// What the SDKs' codecs call it.
    pub fn schema_name(&self) -> &str {
        match self {
            Self::String => "string",
            Self::Bool => "bool",
            Self::Bytes => "bytes",
            Self::Double => "double",
            Self::Duration => "duration",
            Self::Timestamp => "timestamp",
            Self::Integer(name) => name,
            Self::Enum(name) | Self::Message(name) => name,
        }
    }
}

impl Shape {
    pub fn schema_name(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Optional => "optional",
            Self::List => "list",
            Self::Map => "map",
        }
    }
}

fn module_name(file: &FileDescriptor) -> String {
    file.name().rsplit('/').next().unwrap_or_default().trim_end_matches(".proto").to_owned()
}

fn comment(file: &FileDescriptor, path: &[i32]) -> String {
    let mut locations = file.file_descriptor_proto().source_code_info.iter().flat_map(|info| &info.location);
    let text = locations.find(|location| location.path == path).map(|location| location.leading_comments());
    text.unwrap_or_default().lines().map(str::trim).collect::<Vec<_>>().join("\n")
}

fn paragraph(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

fn module(file: &FileDescriptor) -> Result<Module> {
    let mut imports = BTreeMap::<_, BTreeSet<_>>::new();
    for field in file.messages().flat_map(|message| message.fields().collect::<Vec<_>>()) {
        let (name, home) = match item_kind(&field) {
            Kind::Message(message) => (message.name().to_owned(), message.parent_file()),
            Kind::Enum(values) => (values.name().to_owned(), values.parent_file()),
            _ => continue,
        };
        if home.package_name() == PACKAGE && home != *file {
            imports.entry(module_name(&home)).or_default().insert(name);
        }
    }
    Ok(Module {
        name: module_name(file),
        imports,
        enums: file.enums().map(|values| enumeration(&values)).collect(),
        messages: file.messages().map(|each| message(&each)).collect::<Result<_>>()?,
    })
}

fn enumeration(values: &EnumDescriptor) -> Enum {
    let (file, prefix) = (values.parent_file(), format!("{}_", values.name().to_shouty_snake_case()));
    let short = |name: &str| name.trim_start_matches(&prefix).to_lowercase();
    let explained = values.values().filter_map(|value| {
        let doc = comment(&file, value.path());
        (!doc.is_empty()).then(|| format!("{}: {doc}", short(value.name())))
    });
    Enum {
        name: values.name().to_owned(),
        doc: paragraph([comment(&file, values.path())].into_iter().chain(explained)),
        values: values.values().map(|value| (short(value.name()), value.number())).collect(),
    }
}

fn message(message: &MessageDescriptor) -> Result<Message> {
    let is_flat = message.child_enums().len() == 0 && message.child_messages().all(|child| child.is_map_entry());
    ensure!(is_flat, "{} has nested types; declare them beside it", message.name());
    Ok(Message {
        name: message.name().to_owned(),
        doc: comment(&message.parent_file(), message.path()),
        fields: message
            .fields()
            .map(|each| field(&each).with_context(|| each.full_name().to_owned()))
            .collect::<Result<_>>()?,
    })
}

/// The kind of a field, or of a map's values.
fn item_kind(field: &FieldDescriptor) -> Kind {
    match field.kind() {
        Kind::Message(entry) if field.is_map() => entry.map_entry_value_field().kind(),
        kind => kind,
    }
}

fn field(field: &FieldDescriptor) -> Result<Field> {
    let ty = match item_kind(field) {
        Kind::String => Type::String,
        Kind::Bool => Type::Bool,
        Kind::Bytes => Type::Bytes,
        Kind::Double | Kind::Float => Type::Double,
        Kind::Int32 | Kind::Sint32 | Kind::Sfixed32 => Type::Integer("int32"),
        Kind::Uint32 | Kind::Fixed32 => Type::Integer("uint32"),
        Kind::Int64 | Kind::Sint64 | Kind::Sfixed64 => Type::Integer("int64"),
        Kind::Uint64 | Kind::Fixed64 => Type::Integer("uint64"),
        Kind::Enum(values) => Type::Enum(values.name().to_owned()),
        Kind::Message(message) => match message.full_name() {
            "google.protobuf.Duration" => Type::Duration,
            "google.protobuf.Timestamp" => Type::Timestamp,
            _ if message.package_name() == PACKAGE => Type::Message(message.name().to_owned()),
            other => bail!("the SDKs have no counterpart of {other}"),
        },
    };
    let shape = match field.kind() {
        Kind::Message(entry) if field.is_map() => {
            ensure!(entry.map_entry_key_field().kind() == Kind::String, "a map's keys must be strings");
            Shape::Map
        }
        _ if field.is_list() => Shape::List,
        _ if field.supports_presence() => Shape::Optional,
        _ => Shape::Plain,
    };
    let file = field.parent_file();
    let oneof = field.containing_oneof().filter(|oneof| !oneof.is_synthetic());
    let sensitive = field.parent_pool().get_extension_by_name(&format!("{PACKAGE}.sensitive"));
    Ok(Field {
        name: field.name().to_owned(),
        json_name: field.json_name().to_owned(),
        doc: paragraph(
            [comment(&file, field.path())].into_iter().chain(oneof.iter().map(|of| comment(&file, of.path()))),
        ),
        ty,
        shape,
        oneof: oneof.map(|oneof| oneof.name().to_owned()).unwrap_or_default(),
        sensitive: sensitive.is_some_and(|option| field.options().has_extension(&option)),
    })
}

fn method(method: &MethodDescriptor) -> Result<Method> {
    Ok(Method {
        name: method.name().to_owned(),
        full_name: method.full_name().to_owned(),
        doc: comment(&method.parent_file(), method.path()),
        request: method.input().name().to_owned(),
        response: method.output().name().to_owned(),
        flow: match (method.is_client_streaming(), method.is_server_streaming()) {
            (false, false) => Flow::Unary,
            (false, true) => Flow::ServerStream,
            (true, false) => Flow::ClientStream,
            (true, true) => bail!("{} streams both ways, which gRPC-Web cannot carry; make it two RPCs", method.name()),
        },
    })
}
