//! `#[derive(Object)]`: one documented field gives an attribute's schema, codec and typed key.
//!
//! An `Option` field is optional and any other is required, unless `#[attr(…)]` says otherwise:
//!
//! | Word | Effect |
//! |---|---|
//! | `computed` | Set by the provider; with `optional`, only when the user does not |
//! | `default = …` | Planned whenever the configuration leaves it out |
//! | `sensitive` | Masked in Terraform's output |
//! | `write_only` | Handed to create and update, and never stored |
//! | `replace` | A change from one value to another replaces the resource |
//! | `flatten` | The field's own attributes stand in its place |

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Data, DeriveInput, Error, Expr, ExprLit, Field, Ident, Lit, Meta, Result};

#[proc_macro_derive(Object, attributes(attr))]
pub fn derive_object(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let input = syn::parse_macro_input!(input as DeriveInput);
    expand(&input)
        .unwrap_or_else(Error::into_compile_error)
        .into()
}

#[derive(Default)]
struct Annotations {
    flatten: bool,
    /// Calls on the `Attribute` builder, one for each word.
    modifiers: Vec<TokenStream>,
}

fn annotations(field: &Field) -> Result<Annotations> {
    const WORDS: [&str; 5] = ["computed", "optional", "sensitive", "write_only", "replace"];
    let mut found = Annotations::default();
    for attribute in field.attrs.iter().filter(|a| a.path().is_ident("attr")) {
        attribute.parse_nested_meta(|meta| {
            let word = meta.path.require_ident()?;
            if word == "flatten" {
                found.flatten = true;
            } else if word == "default" {
                let value: Expr = meta.value()?.parse()?;
                found.modifiers.push(quote!(.default(#value)));
            } else if WORDS.iter().any(|known| word == known) {
                found.modifiers.push(quote!(.#word()));
            } else {
                return Err(meta.error("not an attribute annotation"));
            }
            Ok(())
        })?;
    }
    Ok(found)
}

/// The doc comment as Markdown, each paragraph on one line.
fn description(attributes: &[syn::Attribute]) -> String {
    let lines: Vec<String> = attributes
        .iter()
        .filter_map(|attribute| match &attribute.meta {
            Meta::NameValue(pair) if pair.path.is_ident("doc") => match &pair.value {
                Expr::Lit(ExprLit {
                    lit: Lit::Str(text),
                    ..
                }) => Some(text.value().trim().to_owned()),
                _ => None,
            },
            _ => None,
        })
        .collect();
    let paragraphs: Vec<String> = lines.split(String::is_empty).map(|p| p.join(" ")).collect();
    paragraphs.join("\n\n")
}

/// What one field adds to each generated item.
struct Parts {
    key: TokenStream,
    declare: TokenStream,
    decode: TokenStream,
    encode: TokenStream,
    check: TokenStream,
}

fn parts(field: &Field, ident: &Ident) -> Result<Parts> {
    let Annotations { flatten, modifiers } = annotations(field)?;
    let ty = &field.ty;
    if flatten {
        return Ok(Parts {
            key: quote!(),
            declare: quote!(attributes.extend(<#ty as Object>::attributes());),
            decode: quote!(#ident: <#ty as Field>::decode(value, path)?,),
            encode: quote!(self.#ident.encode_into(fields);),
            check: quote!(<#ty as Field>::check(value, path, problems);),
        });
    }
    let text = description(&field.attrs);
    if text.is_empty() {
        let reason = "an attribute needs a doc comment, which becomes its description";
        return Err(Error::new_spanned(ident, reason));
    }
    let name = ident.to_string().trim_start_matches("r#").to_owned();
    let key = format_ident!("{}", name.to_uppercase());
    let arguments = quote!(value.field(#name), &path.attribute(#name));
    Ok(Parts {
        key: quote!(pub const #key: Key<#ty> = Key::new(#name);),
        declare: quote!(attributes.push(Attribute::of::<#ty>(#name, #text) #(#modifiers)*);),
        decode: quote!(#ident: <#ty as Field>::decode(#arguments)?,),
        encode: quote!(fields.insert(#name.to_owned(), self.#ident.encode());),
        check: quote!(<#ty as Field>::check(#arguments, problems);),
    })
}

fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let not_a_record = || Error::new_spanned(input, "Object needs a struct with named fields");
    let Data::Struct(data) = &input.data else {
        return Err(not_a_record());
    };
    let fields = data
        .fields
        .iter()
        .map(|field| parts(field, field.ident.as_ref().ok_or_else(not_a_record)?))
        .collect::<Result<Vec<Parts>>>()?;
    let keys = fields.iter().map(|field| &field.key);
    let declare = fields.iter().map(|field| &field.declare);
    let decode = fields.iter().map(|field| &field.decode);
    let encode = fields.iter().map(|field| &field.encode);
    let check = fields.iter().map(|field| &field.check);
    let name = &input.ident;
    let text = description(&input.attrs);

    Ok(quote! {
        const _: () = {
            use crate::plugin::{
                Attribute, Diagnostic, Field, Fields, Key, Nesting, Object, Path, Shape, Value,
            };

            #[allow(dead_code)]
            impl #name {
                #(#keys)*
            }

            impl Object for #name {
                const DESCRIPTION: &'static str = #text;

                fn attributes() -> Vec<Attribute> {
                    let mut attributes = Vec::new();
                    #(#declare)*
                    attributes
                }

                fn encode_into(&self, fields: &mut Fields) {
                    #(#encode)*
                }
            }

            impl Field for #name {
                fn shape() -> Shape {
                    Shape::Nested(Nesting::Single, <Self as Object>::attributes())
                }

                fn decode(value: &Value, path: &Path) -> ::std::result::Result<Self, Diagnostic> {
                    value.entries(path)?;
                    Ok(Self { #(#decode)* })
                }

                fn encode(&self) -> Value {
                    let mut fields = Fields::new();
                    self.encode_into(&mut fields);
                    Value::Map(fields)
                }

                fn check(value: &Value, path: &Path, problems: &mut Vec<Diagnostic>) {
                    if *value == Value::Unknown {
                        return;
                    }
                    if let Err(problem) = value.entries(path) {
                        return problems.push(problem);
                    }
                    #(#check)*
                }
            }
        };
    })
}
