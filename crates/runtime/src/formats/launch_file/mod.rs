//! Reads a launch file. `docs/kernel-files.md` describes it.

mod buffer;
mod element;
mod npy;

pub use buffer::{Array, Buffer, Tolerance};
pub use element::{Element, Number};

use buffer::Description;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::Path;

pub const VERSION: u32 = 1;

pub struct LaunchFile {
    pub buffers: BTreeMap<String, Buffer>,
    pub launches: Vec<Launch>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    #[serde(rename = "version")]
    _version: Option<u32>,
    #[serde(default)]
    buffers: BTreeMap<String, Description>,
    #[serde(default)]
    launch: Vec<Launch>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Launch {
    pub kernel: String,
    pub grid: Extent,
    pub block: Extent,
    #[serde(default)]
    pub shared_bytes: u32,
    /// By the parameter's name.
    #[serde(default)]
    pub arguments: toml::Table,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a number above zero, or a list of up to three")]
pub enum Extent {
    Number(NonZeroU32),
    Line([NonZeroU32; 1]),
    Plane([NonZeroU32; 2]),
    Space([NonZeroU32; 3]),
}

impl Extent {
    pub fn axes(&self) -> [u32; 3] {
        match *self {
            Self::Number(x) | Self::Line([x]) => [x.get(), 1, 1],
            Self::Plane([x, y]) => [x.get(), y.get(), 1],
            Self::Space(axes) => axes.map(NonZeroU32::get),
        }
    }
}

impl Launch {
    /// Refuses an argument that is for none of the parameters with these names.
    pub fn check_names(&self, names: &[String]) -> Result<(), String> {
        self.arguments.keys().find(|name| !names.contains(name)).map_or(Ok(()), |stranger| {
            Err(format!("it has no parameter `{stranger}`; its parameters are: {}", names.join(", ")))
        })
    }

    pub fn argument(&self, name: &str, type_name: &str) -> Result<&toml::Value, String> {
        self.arguments
            .get(name)
            .ok_or_else(|| format!("the argument `{name}`, of type `{type_name}`, is missing"))
    }
}

impl LaunchFile {
    /// `path` is where the text is from. The names of `.npy` files start beside it.
    pub fn parse(text: &str, path: &Path) -> Result<Self, String> {
        let words = |error: toml::de::Error| error.to_string().trim_end().to_owned();
        // A later version may have fields that this one refuses, so the version is read first.
        let table: toml::Table = toml::from_str(text).map_err(words)?;
        if let Some(version) = table
            .get("version")
            .and_then(toml::Value::as_integer)
            .filter(|&version| version != i64::from(VERSION))
        {
            return Err(format!("its version is {version}, and this waveport reads version {VERSION}"));
        }
        let Stored { buffers: descriptions, launch: launches, .. } = toml::from_str(text).map_err(words)?;
        if launches.is_empty() {
            return Err("it has no `[[launch]]`".to_owned());
        }
        let mut buffers = BTreeMap::new();
        for (name, description) in descriptions {
            if !is_word(&name) {
                return Err(format!("the name of the buffer `{name}` may have only letters, digits and `_`"));
            }
            let buffer = description.load(path.parent().unwrap_or(path));
            buffers.insert(name.clone(), buffer.map_err(|fault| format!("the buffer `{name}`: {fault}"))?);
        }
        Ok(Self { buffers, launches })
    }
}

pub fn is_word(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}

/// A parameter without a name goes by its position, from 1.
pub fn parameter_name(position: usize, declared: &str) -> String {
    if is_word(declared) { declared.to_owned() } else { (position + 1).to_string() }
}
