//! `Feature`, and the table behind `Platform`.

use proc_macro2::TokenStream;
use quote::quote;

use super::tokens::{camel, literal, literal_type, snake};
use crate::machine::model::{Device, Machine};

pub(super) fn generate(machine: &Machine) -> TokenStream {
    let features = machine.features.iter().map(|feature| {
        let (ident, word, docs) = (camel(&feature.name), &feature.name.text, &feature.docs);
        quote!(#[doc = #docs] #[strum(serialize = #word)] #ident)
    });
    let platforms = machine.platforms.iter().enumerate().map(|(index, platform)| {
        let (name, aliases, docs) = (&platform.name.text, &platform.aliases, &platform.docs);
        let features: u128 = platform.features.iter().map(|feature| 1 << feature).sum();
        let device = platform.device.as_ref().map_or(quote!(None), |Device { names, pci_ids, is_early }| {
            quote!(Some(DeviceInfo { names: &[#(#names),*], pci_ids: &[#(#pci_ids),*], is_early: #is_early }))
        });
        let owner = platform.parent.filter(|_| platform.is_mere_device).unwrap_or(index) as u16;
        quote! {
            PlatformInfo {
                name: #name, aliases: &[#(#aliases),*], docs: #docs, features: #features, device: #device, owner: #owner,
            }
        }
    });
    let accessors = machine.parameters.iter().enumerate().map(|(index, parameter)| {
        let (ident, ty, docs) = (snake(&parameter.name), literal_type(parameter.kind), &parameter.docs);
        let values = machine.platforms.iter().map(|platform| literal(&platform.values[index]));
        quote! {
            #[doc = #docs]
            #[doc(hidden)]
            #[inline]
            pub fn #ident(self) -> #ty {
                const VALUES: &[#ty] = &[#(#values),*];
                VALUES[self.index()]
            }
        }
    });
    let parameters = machine.parameters.iter().map(|parameter| {
        let (ident, name, docs) = (snake(&parameter.name), &parameter.name.text, &parameter.docs);
        quote!(ParameterInfo { name: #name, docs: #docs, value: |platform| serde_json::json!(platform.#ident()) })
    });
    quote! {
        /// Something that a platform has or lacks.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[derive(strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantArray, strum::EnumMessage)]
        pub enum Feature { #(#features),* }

        pub(crate) static PLATFORMS: &[PlatformInfo] = &[#(#platforms),*];
        pub(crate) static PARAMETERS: &[ParameterInfo] = &[#(#parameters),*];

        impl Platform { #(#accessors)* }
    }
}
