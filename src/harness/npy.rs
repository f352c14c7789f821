//! NumPy's array files.

use std::io::{self, BufReader};
use std::path::Path;

use half::f16;
use npyz::{DType, NpyFile, Order, TypeChar, WriterBuilder};

use super::element::Scalar;
use crate::sim::MAX_ALLOCATION;

/// Little-endian and in C order.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Array {
    pub scalar: Scalar,
    pub shape: Vec<u64>,
    pub bytes: Vec<u8>,
}

/// Evaluates `$body` with `$rust` naming the Rust type of a scalar.
macro_rules! with_rust_type {
    ($scalar:expr, $rust:ident => $body:expr) => {
        with_rust_type!($scalar, $rust => $body; Char i8, Uchar u8, Short i16, Ushort u16, Int i32, Uint u32,
            Long i64, Ulong u64, Half f16, Float f32, Double f64)
    };
    ($scalar:expr, $rust:ident => $body:expr; $($variant:ident $ty:ty),*) => {
        match $scalar {
            $(Scalar::$variant => {
                type $rust = $ty;
                $body
            })*
        }
    };
}

fn scalar_of(dtype: &DType) -> Option<Scalar> {
    let DType::Plain(ty) = dtype else { return None };
    let letter = match ty.type_char() {
        TypeChar::Int => 'i',
        TypeChar::Uint => 'u',
        TypeChar::Float => 'f',
        _ => return None,
    };
    format!("{letter}{}", ty.size_field().checked_mul(8)?).parse().ok()
}

impl Array {
    pub fn read(path: &Path) -> io::Result<Self> {
        let file = NpyFile::new(BufReader::new(std::fs::File::open(path)?))?;
        let unusable = || io::Error::other(format!("its type {} is not an OpenCL scalar", file.dtype().descr()));
        let scalar = scalar_of(&file.dtype()).ok_or_else(unusable)?;
        let (shape, order, strides) = (file.shape().to_vec(), file.order(), file.strides().to_vec());
        if shape.iter().fold(scalar.bytes() as u64, |bytes, &extent| bytes.saturating_mul(extent))
            > MAX_ALLOCATION as u64
        {
            return Err(io::Error::other(format!("it has more than {MAX_ALLOCATION} bytes")));
        }
        let mut bytes: Vec<u8> =
            with_rust_type!(scalar, T => file.into_vec::<T>()?.into_iter().flat_map(T::to_le_bytes).collect());
        if order == Order::Fortran {
            let size = scalar.bytes();
            let stored_at = |index: usize| {
                let place = |(rest, at): (u64, u64), (extent, stride): (&u64, &u64)| {
                    (rest / extent, at + rest % extent * stride)
                };
                shape.iter().zip(&strides).rev().fold((index as u64, 0), place).1 as usize
            };
            bytes =
                (0..bytes.len() / size).flat_map(|index| &bytes[stored_at(index) * size..][..size]).copied().collect();
        }
        Ok(Self { scalar, shape, bytes })
    }

    pub fn to_file(&self) -> io::Result<Vec<u8>> {
        let mut file = Vec::new();
        with_rust_type!(self.scalar, T => {
            let mut writer = npyz::WriteOptions::<T>::new().default_dtype().shape(&self.shape).writer(&mut file).begin_nd()?;
            writer.extend(self.bytes.as_chunks().0.iter().map(|bytes| T::from_le_bytes(*bytes)))?;
            writer.finish()?;
        });
        Ok(file)
    }
}
