//! Writes the header that adapts each function of a library whose statuses or options the port has to convert or check.

use crate::apis::Api;
use anyhow::{Context, Result};
use std::collections::BTreeSet;

/// How the name of an option's type ends, and the support function that gives ROCm's value for it.
const CONVERSIONS: [(&str, &str); 7] = [
    ("Operation_t", "wp_detail_operation"),
    ("FillMode_t", "wp_detail_fill_mode"),
    ("DiagType_t", "wp_detail_diagonal"),
    ("SideMode_t", "wp_detail_side"),
    ("EigMode_t", "wp_detail_eigen_mode"),
    ("EigType_t", "wp_detail_eigen_type"),
    ("EigRange_t", "wp_detail_eigen_range"),
];

/// What a port calls in place of this function of ROCm's.
pub fn name(function: &str) -> String {
    function.replacen("hip", "wp_cu", 1)
}

/// The conversion of each parameter, up to the last that has one.
fn shape(api: &Api, declarations: &str, function: &str) -> Option<Vec<Option<&'static str>>> {
    let (parameters, _) = declarations.split_once(&format!(" {function}("))?.1.split_once(')')?;
    let conversion = |parameter: &str| {
        CONVERSIONS.iter().find(|row| api.converts_options() && parameter.contains(row.0)).map(|row| row.1)
    };
    let mut shape: Vec<_> = parameters.split(',').map(conversion).collect();
    while shape.pop_if(|last| last.is_none()).is_some() {}
    Some(shape)
}

/// `declarations` is the preprocessed text of ROCm's headers.
pub fn header(api: &Api, declarations: &str, functions: &BTreeSet<&str>) -> Result<String> {
    let mut adapted = Vec::new();
    for function in functions {
        adapted.push((
            function,
            shape(api, declarations, function).with_context(|| format!("{function} is not declared"))?,
        ));
    }
    let shapes: BTreeSet<_> = adapted.iter().map(|(_, shape)| shape).collect();

    let adapter = format!("WP_DETAIL_{}", api.name.to_uppercase());
    let mut text = format!(
        "// {}'s functions, as library_calls.h adapts them from ROCm's. Derived from the headers by xtask.\n#pragma once\n\n",
        api.title
    );
    for (number, shape) in shapes.iter().enumerate() {
        let (mut parameters, mut arguments) = (String::new(), String::new());
        for (letter, conversion) in ('a'..).zip(*shape) {
            parameters += &format!("{letter}, ");
            arguments +=
                &conversion.map_or(format!("{letter}, "), |function| format!("{function}({letter}), "));
        }
        text += &format!(
            "#define {adapter}_SHAPE_{number}({parameters}...) WP_DETAIL_ARGUMENTS({arguments}__VA_ARGS__)\n"
        );
    }
    text += "\n";
    for (function, shape) in &adapted {
        let number = shapes.iter().take_while(|other| **other != shape).count();
        text += &format!("#define {} {adapter}({number}, {function})\n", name(function));
    }
    Ok(text)
}
