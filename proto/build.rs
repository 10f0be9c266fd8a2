use std::{env, error::Error, fs, path::PathBuf};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=touchline");
    let mut files =
        fs::read_dir("touchline/v1")?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    files.sort();

    let mut compiler = protox::Compiler::new(["."])?;
    compiler.include_imports(true).include_source_info(true).open_files(files)?;
    // Only the encoded form keeps custom options.
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("descriptors.binpb"), compiler.encode_file_descriptor_set())?;
    fs::write(out.join("requests.rs"), request_impls(&compiler.descriptor_pool()))?;

    let files = compiler.file_descriptor_set();
    fs::write(out.join("bare-descriptors.binpb"), compiler.include_source_info(false).encode_file_descriptor_set())?;

    let mut config = tonic_prost_build::Config::new();
    config.enable_type_names();
    tonic_prost_build::configure()
        .btree_map(".")
        .codec_path("crate::codec::StrictCodec")
        .compile_fds_with_config(files, config)?;
    Ok(())
}

/// Ties each request to its RPC, so that a client needs no code for a new one.
fn request_impls(pool: &protox::prost_reflect::DescriptorPool) -> String {
    let mut code = String::new();
    for method in pool.services().flat_map(|service| service.methods().collect::<Vec<_>>()) {
        let (input, output) = (method.input(), method.output());
        let (request, response) = (input.name(), output.name());
        let path = format!("/{}/{}", method.parent_service().full_name(), method.name());
        let timeout = input.get_field_by_name("timeout").map_or("None", |_| "self.timeout");
        code += &format!(
            "impl Rpc for v1::{request} {{ type Response = v1::{response}; const PATH: &str = {path:?}; \
             const TRAITS: Traits = {}; \
             fn timeout(&self) -> Option<ProtoDuration> {{ {timeout} }} }}\n",
            traits(&method).expect("options.proto declares the traits"),
        );
        match (method.is_client_streaming(), method.is_server_streaming()) {
            (false, false) => code += &format!("impl Unary for v1::{request} {{}}\n"),
            (false, true) => code += &format!("impl ServerStreaming for v1::{request} {{}}\n"),
            _ => {}
        }
        if input.get_field_by_name("session_id").is_some() {
            code += &format!(
                "impl InSession for v1::{request} {{ fn session_id(&mut self) -> &mut String {{ &mut self.session_id }} }}\n"
            );
        }
    }
    code
}

fn traits(method: &protox::prost_reflect::MethodDescriptor) -> Option<String> {
    let (extension, options) = (method.parent_pool().get_extension_by_name("touchline.v1.method")?, method.options());
    let given = options.get_extension(&extension);
    let field = |name| given.as_message()?.get_field_by_name(name);
    Some(format!(
        "Traits {{ name: {:?}, title: {:?}, input: {}, unrecorded: {} }}",
        method.name(),
        field("title")?.as_str()?,
        field("input")?.as_bool()?,
        field("unrecorded")?.as_bool()?,
    ))
}
