//! Reads NumPy's `.npy` files that hold one array of plain numbers.

use super::buffer::Array;
use super::element::Element;

const MAGIC: &[u8] = b"\x93NUMPY";

pub fn parse(file: &[u8]) -> Result<Array, String> {
    let (header, bytes) = split(file).ok_or("it is not a .npy file")?;
    // The header is a dictionary in Python's syntax.
    let value = |key: &str, [open, close]: [char; 2]| {
        let rest = header.split_once(&format!("'{key}':"))?.1.trim_start();
        Some(rest.strip_prefix(open)?.split_once(close)?.0)
    };
    let name = value("descr", ['\'', '\'']).ok_or("its elements are not plain numbers")?;
    let element =
        element(name).ok_or(format!("its type `{name}` is not a little-endian integer or float"))?;
    let axes = value("shape", ['(', ')']).ok_or("it has no shape")?.split(',').map(str::trim);
    let axes: Result<Vec<usize>, _> = axes.filter(|axis| !axis.is_empty()).map(str::parse).collect();
    let axes = axes.map_err(|_| "its shape is not a list of numbers")?;
    if header.contains("'fortran_order': True") && axes.iter().filter(|&&axis| axis > 1).count() > 1 {
        return Err("it is in Fortran's order; save `numpy.ascontiguousarray` of it".to_owned());
    }
    if axes.into_iter().try_fold(element.bytes(), usize::checked_mul) != Some(bytes.len()) {
        return Err("its length does not fit its shape".to_owned());
    }
    Ok(Array { element, bytes: bytes.to_owned() })
}

/// The header and the data. The header's length has two bytes in version 1, and four since.
fn split(file: &[u8]) -> Option<(&str, &[u8])> {
    let ([major, _], rest) = file.strip_prefix(MAGIC)?.split_first_chunk()?;
    let (length, rest) = rest.split_at_checked(if *major == 1 { 2 } else { 4 })?;
    let (header, data) =
        rest.split_at_checked(length.iter().rev().fold(0, |sum, &byte| sum << 8 | usize::from(byte)))?;
    Some((str::from_utf8(header).ok()?, data))
}

fn element(name: &str) -> Option<Element> {
    use Element::*;
    Some(match name.strip_prefix(['<', '|', '='])? {
        "i1" => I8,
        "i2" => I16,
        "i4" => I32,
        "i8" => I64,
        "u1" | "b1" => U8,
        "u2" => U16,
        "u4" => U32,
        "u8" => U64,
        "f2" => F16,
        "f4" => F32,
        "f8" => F64,
        _ => return None,
    })
}
