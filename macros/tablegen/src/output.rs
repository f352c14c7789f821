//! Generated files.

/// A generated file: its name in `OUT_DIR`, and its text.
pub type Generated = (&'static str, String);

pub(crate) fn format(code: proc_macro2::TokenStream) -> String {
    prettyplease::unparse(&syn::parse2(code).expect("generators emit valid Rust"))
}
