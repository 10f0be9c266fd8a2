fn main() {
    println!("cargo::rerun-if-changed=native/build.rs");
    napi_build::setup();
}
