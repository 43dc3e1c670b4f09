//! Turns a launch file's values into a kernel's arguments.

use super::Buffers;
use crate::argument::{Kind, Number, Sealed};
use crate::formats::launch_file::{self, Element, Launch, parameter_name};
use crate::{Argument, Buffer, Kernel, Parameter, Shape};
use std::collections::BTreeSet;
use toml::Value;
use waveport_ir::{Field, FieldKind};

/// A launch that is ready to be made any number of times.
#[derive(Clone)]
pub struct Call<'a> {
    pub kernel: Kernel,
    pub shape: Shape,
    pub arguments: Vec<Packed<'a>>,
}

/// One argument.
#[derive(Clone)]
pub struct Packed<'a> {
    pub bytes: Vec<u8>,
    /// The names of the buffers that it points to.
    pub buffers: BTreeSet<&'a str>,
    kind: Kind<'a>,
}

impl Sealed for Packed<'_> {
    fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    fn kind(&self) -> Kind<'_> {
        self.kind
    }
}

impl<'a> Call<'a> {
    pub fn new(kernel: Kernel, launch: &'a Launch, buffers: &'a Buffers<'a>) -> Result<Self, String> {
        let parameters = &kernel.instruction().parameters;
        let names: Vec<_> =
            parameters.iter().enumerate().map(|(at, it)| parameter_name(at, &it.name)).collect();
        launch.check_names(&names)?;
        let mut arguments = Vec::new();
        for (name, parameter) in names.iter().zip(parameters) {
            let mut packed = Packed::value(vec![0; parameter.size]);
            let packer = Packer { name, fields: &fields_of(parameter), buffers };
            packer.fill(&mut packed, "", launch.argument(name, &parameter.type_name)?)?;
            arguments.push(packed);
        }
        let shape =
            Shape::new(launch.grid.axes(), launch.block.axes()).with_shared_bytes(launch.shared_bytes);
        Ok(Self { kernel, shape, arguments })
    }

    pub fn launch(&self) -> crate::Result<()> {
        let arguments: Vec<_> = self.arguments.iter().map(|argument| argument as &dyn Argument).collect();
        self.kernel.launch(self.shape, &arguments)
    }
}

impl Packed<'_> {
    pub fn value(bytes: Vec<u8>) -> Self {
        Self { bytes, buffers: BTreeSet::new(), kind: Kind::Value(None) }
    }
}

/// The manifest lists no field for a plain number or pointer.
fn fields_of(parameter: &Parameter) -> Vec<Field> {
    let kind = match Number::named(&parameter.type_name) {
        _ if !parameter.fields.is_empty() => return parameter.fields.clone(),
        _ if parameter.is_pointer == Some(true) => FieldKind::Pointer,
        Some(Number::Float(_)) => FieldKind::Float,
        _ => FieldKind::Integer,
    };
    vec![Field { path: String::new(), offset: 0, size: parameter.size, kind }]
}

struct Packer<'p, 'a> {
    name: &'p str,
    fields: &'p [Field],
    buffers: &'a Buffers<'a>,
}

impl<'a> Packer<'_, 'a> {
    fn fill(&self, packed: &mut Packed<'a>, path: &str, value: &'a Value) -> Result<(), String> {
        match value {
            Value::Array(items) => items
                .iter()
                .enumerate()
                .try_for_each(|(at, item)| self.fill(packed, &format!("{path}[{at}]"), item)),
            Value::Table(table) => {
                table.iter().try_for_each(|(key, item)| self.fill(packed, &format!("{path}.{key}"), item))
            }
            _ => self.set(packed, path, value).map_err(|fault| format!("`{}{path}` {fault}", self.name)),
        }
    }

    fn set(&self, packed: &mut Packed<'a>, path: &str, value: &'a Value) -> Result<(), String> {
        let field = self.fields.iter().find(|field| field.path == path).ok_or("is no number or pointer")?;
        let is_whole_pointer = path.is_empty() && field.kind == FieldKind::Pointer;
        let bytes = match value {
            Value::String(name) if field.kind == FieldKind::Pointer => {
                let missing = || format!("names the buffer `{name}`, which is not under `[buffers]`");
                let (buffer, element) = self.buffers.get(name.as_str()).ok_or_else(missing)?;
                packed.buffers.insert(name);
                if is_whole_pointer {
                    packed.kind = kind_of(buffer, *element);
                }
                Some(buffer.bytes().to_vec())
            }
            Value::Integer(0) if is_whole_pointer => {
                packed.kind = Kind::Pointer;
                return Ok(());
            }
            Value::Integer(number) => integer(field, *number),
            Value::Boolean(truth) => integer(field, (*truth).into()),
            Value::Float(number) => float(field, *number),
            _ => None,
        };
        let bytes = bytes.ok_or_else(|| format!("cannot take this {}", value.type_str()))?;
        let place = packed.bytes.get_mut(field.offset..).and_then(|rest| rest.get_mut(..bytes.len()));
        place.ok_or("lies outside its parameter")?.copy_from_slice(&bytes);
        Ok(())
    }
}

/// Lets the launch compare the buffer's elements with those that the parameter points to.
fn kind_of(buffer: &Buffer<u8>, element: Element) -> Kind<'_> {
    let width = element.bytes() as u8;
    let element = Some(if element.range().is_some() { Number::Integer(width) } else { Number::Float(width) });
    match buffer.kind() {
        Kind::Buffer { bytes, device, .. } => Kind::Buffer { element, bytes, device },
        other => other,
    }
}

fn integer(field: &Field, number: i64) -> Option<Vec<u8>> {
    let count = 1i128 << (8 * field.size.min(8));
    let fits = match field.kind {
        FieldKind::Integer => (-count / 2..count).contains(&number.into()),
        FieldKind::Pointer => number == 0,
        FieldKind::Float | FieldKind::Bfloat16 => return float(field, number as f64),
    };
    i128::from(number).to_le_bytes().get(..field.size).filter(|_| fits).map(<[u8]>::to_vec)
}

fn float(field: &Field, number: f64) -> Option<Vec<u8>> {
    let element = match (field.kind, field.size) {
        (FieldKind::Bfloat16, _) => Element::Bf16,
        (FieldKind::Float, 2) => Element::F16,
        (FieldKind::Float, 4) => Element::F32,
        (FieldKind::Float, 8) => Element::F64,
        _ => return None,
    };
    Some(element.encode(launch_file::Number::Float(number)).collect())
}
