//! Texture fetches, and loads and stores of surfaces.

use super::step::{Outcome, Step};
use crate::asm::ptx::{Expression, Type};

pub const HEADER: &str = "waveport/surfaces.h";

/// How a geometry is spelled in PTX and in the functions' names, and how many coordinates it has beside a layer.
struct Geometry {
    modifier: &'static str,
    name: &'static str,
    coordinates: usize,
}

const GEOMETRIES: [Geometry; 7] = [
    Geometry { modifier: "1d", name: "1D", coordinates: 1 },
    Geometry { modifier: "2d", name: "2D", coordinates: 2 },
    Geometry { modifier: "3d", name: "3D", coordinates: 3 },
    Geometry { modifier: "cube", name: "Cubemap", coordinates: 3 },
    Geometry { modifier: "a1d", name: "1DLayered", coordinates: 1 },
    Geometry { modifier: "a2d", name: "2DLayered", coordinates: 2 },
    Geometry { modifier: "acube", name: "CubemapLayered", coordinates: 3 },
];

pub fn emit(step: &mut Step<'_, '_>) -> Outcome {
    let Some(geometry) = GEOMETRIES.iter().find(|geometry| step.take(geometry.modifier)) else {
        return Err("has no translation for its geometry".to_owned());
    };
    match step.opcode() {
        "tex" | "tld4" => fetch(step, geometry),
        _ => access_surface(step, geometry),
    }
}

/// The arguments for `[object, {coordinates}]`. PTX has the layer first, and the functions have it last.
fn place(step: &mut Step<'_, '_>, address: &Expression, geometry: &Geometry, ty: Type) -> Outcome<String> {
    let parts = match address {
        Expression::Address(parts) => step.elements(parts).unwrap_or_default(),
        _ => Vec::new(),
    };
    let [object, coordinates] = &parts[..] else {
        return Err("needs an object and its coordinates in brackets".to_owned());
    };
    let given = step.elements(coordinates).unwrap_or(vec![coordinates.clone()]);
    let layers = usize::from(geometry.name.ends_with("Layered"));
    let coordinates = given.get(layers..layers + geometry.coordinates).ok_or("has too few coordinates")?;
    let mut arguments = vec![step.argument(object, Type::U64)?];
    for coordinate in coordinates {
        arguments.push(step.argument(coordinate, ty)?);
    }
    for layer in &given[..layers] {
        arguments.push(step.argument(layer, Type::U32)?);
    }
    Ok(arguments.join(", "))
}

fn assign_channels(step: &mut Step<'_, '_>, targets: &[Expression], ty: Type, value: &str) -> Outcome {
    let texel = step.temporary("texel", value);
    let mut channels = targets.iter().zip(["x", "y", "z", "w"]);
    channels.try_for_each(|(target, channel)| step.assign(target, ty, &format!("{texel}.{channel}")))
}

fn fetch(step: &mut Step<'_, '_>, geometry: &Geometry) -> Outcome {
    step.take("base");
    step.require(&["v4"])?;
    let (channel_type, coordinate_type) = (step.ty()?, step.ty()?);
    let has_level = step.take("level");
    let (target, address, level) = match (&step.instruction.operands[..], has_level) {
        ([target, address], false) => (target, address, None),
        ([target, address, level], true) => (target, address, Some(level)),
        _ => return Err("has no translation with gradients, offsets or a depth to compare".to_owned()),
    };
    let targets = step.elements(target).filter(|targets| targets.len() == 4 && channel_type.bits == 32);
    let targets = targets.ok_or("has a translation only for four results of 32 bits")?;
    let mut arguments = place(step, address, geometry, coordinate_type)?;
    let form = match (step.opcode(), geometry.modifier, coordinate_type.is_real(), level) {
        ("tex", "1d", false, None) => "fetch",
        ("tex", _, true, None) => "",
        ("tex", _, true, Some(level)) => {
            arguments += &format!(", {}", step.argument(level, coordinate_type)?);
            "Lod"
        }
        ("tld4", "2d", true, None) => {
            let channel = ["r", "g", "b", "a"].iter().position(|channel| step.take(channel));
            arguments += &format!(", {}", channel.ok_or("needs one of .r, .g, .b, .a")?);
            "gather"
        }
        _ => return Err("has no translation for these coordinates".to_owned()),
    };
    let value = format!("wp_tex{}{form}<{}>({arguments})", geometry.name, vector(channel_type, 4));
    assign_channels(step, &targets, channel_type, &value)
}

fn access_surface(step: &mut Step<'_, '_>, geometry: &Geometry) -> Outcome {
    step.require(&["b"])?;
    step.one_of(&["ca", "cg", "cs", "cv", "wb", "wt"]);
    let (length, ty) = (step.one_of(&["v2", "v4"]), step.integer_type()?);
    let mode = match step.require(&["trap", "clamp", "zero"])? {
        "trap" => "WP_BOUNDARY_TRAP",
        "clamp" => "WP_BOUNDARY_CLAMP",
        _ => "WP_BOUNDARY_ZERO",
    };
    let is_load = step.opcode() == "suld";
    let [first, second] = step.operands()?;
    let (data, address) = if is_load { (first, second) } else { (second, first) };
    let registers = step.elements(data).unwrap_or(vec![data.clone()]);
    if length.unwrap_or("v1") != format!("v{}", registers.len()) {
        return Err("has a vector of the wrong length".to_owned());
    }
    let ty = step.natural(ty, &registers);
    let (texel, arguments) = (vector(ty, registers.len()), place(step, address, geometry, Type::U32)?);
    if is_load {
        let value = format!("wp_surf{}read<{texel}>({arguments}, {mode})", geometry.name);
        return assign_channels(step, &registers, ty, &value);
    }
    let channels = registers.iter().map(|register| step.typed(register, ty)).collect::<Outcome<Vec<_>>>()?;
    step.push(format!(
        "wp_surf{}write(({texel}({})), {arguments}, {mode});",
        geometry.name,
        channels.join(", ")
    ));
    Ok(())
}

fn vector(channel: Type, length: usize) -> String {
    format!("HIP_vector_type<{}, {length}>", channel.cpp())
}
