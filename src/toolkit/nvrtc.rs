//! Ports and compiles the source that a running program hands to NVRTC. `include/waveport/nvrtc.h` is the other side.
//!
//! A request is a list of entries, each three terminated strings: a kind and two values. An answer is the log, each name
//! expression with its symbol, and an empty string, all terminated, and then the module: as text, unless it is for hipRTC.

use super::{Toolkit, ToolkitConfig, nvcc};
use crate::settings::Device;
use crate::{Error, Finding, Severity, files};
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Component, Path};
use waveport_port::tokens::Lexed;

/// The program's `argv[0]` when it is started for this.
pub const NAME: &str = "waveport-nvrtc";

/// The options of NVRTC and hipRTC that nvcc lacks, and that change nothing here.
const WITHOUT_EFFECT: &str = "builtin-move-forward builtin-initializer-list device-int128 no-source-include minimal \
                              offload-arch gpu-architecture=gfx";

/// The options that make a function without attributes one of the device's.
const DEFAULT_DEVICE: &str = "default-device device-as-default-execution-space";
/// A header that is read before the source.
const PRELUDE: &str = "waveport-nvrtc.h";

#[derive(Default)]
struct Request<'a> {
    name: &'a str,
    source: &'a str,
    /// Whether it is for hipRTC, and so needs no port.
    is_hip: bool,
    /// Each name with its text.
    headers: Vec<(&'a str, &'a str)>,
    expressions: Vec<&'a str>,
    architecture: &'a str,
    device_name: &'a str,
    options: Vec<&'a str>,
}

/// The error is an answer too, with the log alone.
pub fn answer(request: &[u8]) -> Result<Vec<u8>, Vec<u8>> {
    let (request, log) = (String::from_utf8_lossy(request), RefCell::new(String::new()));
    let report = |findings: &[Finding]| {
        let shown = findings.iter().filter(|finding| finding.severity != Severity::Note);
        let grade = |finding: &Finding| if finding.is_error() { "error" } else { "warning" };
        *log.borrow_mut() = shown
            .map(|finding| format!("{}: {}: {}\n", finding.location, grade(finding), finding.message))
            .collect();
    };
    let scratch = files::scratch_folder().map_err(|error| format!("error: {error}\n").into_bytes())?;
    let compiled = Request::read(&request).compile(scratch.path(), &report);
    let log = log.take().replace(&format!("{}/source/", scratch.path().display()), "");
    match compiled {
        Ok(rest) => Ok([log.as_bytes(), b"\0", &rest].concat()),
        Err(nvcc::Stop::Error(error)) => Err(format!("{log}error: {error}\n").into_bytes()),
        Err(nvcc::Stop::Failed(_)) => Err(log.into_bytes()),
    }
}

impl<'a> Request<'a> {
    fn read(text: &'a str) -> Self {
        let (mut request, words) = (Self::default(), Vec::from_iter(text.split('\0')));
        for entry in words.chunks_exact(3) {
            match *entry {
                ["source", name, source] => (request.name, request.source) = (name, source),
                ["header", name, text] => request.headers.push((name, text)),
                ["language", language, _] => request.is_hip = language == "hip",
                ["name", expression, _] => request.expressions.push(expression),
                ["option", option, _] => request.options.push(option),
                [_, architecture, name] => {
                    request = Self { architecture, device_name: name, options: Vec::new(), ..request };
                }
                _ => {}
            }
        }
        request
    }

    /// The answer, but for its log.
    fn compile(&self, scratch: &Path, report: &dyn Fn(&[Finding])) -> Result<Vec<u8>, nvcc::Stop> {
        let (source, output) = (self.stage(&scratch.join("source"))?, scratch.join("output"));
        let target = self.architecture.split(':').next().and_then(|name| name.parse().ok());
        let target = target
            .ok_or_else(|| Error::Usage(format!("waveport does not compile for {}", self.architecture)))?;
        let build = |form: &str, device| {
            let config = ToolkitConfig { targets: vec![target], device, ..ToolkitConfig::default() };
            let has_effect =
                |option: &&&str| !is_among(WITHOUT_EFFECT, option) && !is_among(DEFAULT_DEVICE, option);
            let mut words =
                [form, "-x=cu", &source, "-o", &files::display(&output)].map(str::to_owned).to_vec();
            words.push(format!("-I{}", scratch.join("source").display()));
            words.push("-DWP_DETAIL_NO_HOST_CODE".into());
            words.extend((!self.is_hip).then(|| format!("-include={PRELUDE}")));
            // NVRTC takes a name and its value in one string.
            for option in self.options.iter().filter(has_effect) {
                let parts = option.split_once(' ').filter(|(name, _)| !name.contains('='));
                words.extend(
                    parts
                        .map_or(vec![*option], |(name, value)| vec![name, value])
                        .into_iter()
                        .map(str::to_owned),
                );
            }
            nvcc::run_with(Toolkit { root: scratch.to_owned(), config }, words, report)?;
            Ok::<_, nvcc::Stop>(fs::read(&output).map_err(Error::io(&output))?)
        };
        let mut answer = Vec::new();
        if !self.expressions.is_empty() {
            let text = String::from_utf8_lossy(&build("-ptx", Device::Cpu)?).into_owned();
            for (index, expression) in self.expressions.iter().enumerate() {
                let symbol = symbol_of(&text, index)
                    .ok_or_else(|| Error::Usage(format!("`{expression}` names no symbol")))?;
                answer.extend(format!("{expression}\0{symbol}\0").into_bytes());
            }
        }
        answer.push(0);
        let device =
            if self.device_name.starts_with("waveport CPU device") { Device::Cpu } else { Device::Amd };
        let image = build("-cubin", device)?;
        answer.extend(if self.is_hip { image } else { nvcc::module_text(&image) });
        Ok(answer)
    }

    /// What sets NVRTC apart from nvcc. It reads no header of the system's, so sources define `int64_t` and the like.
    fn prelude(&self) -> String {
        let mut prelude = String::from("#define __CUDACC_RTC__ 1\n");
        let texts = self.headers.iter().map(|&(_, text)| text).chain([self.source]);
        let types: BTreeSet<_> = texts.flat_map(own_standard_types).collect();
        prelude.extend(types.iter().map(|name| format!("#define {name} wp_own_{name}\n")));
        if self.options.iter().any(|option| is_among(DEFAULT_DEVICE, option)) {
            prelude += "#pragma clang force_cuda_host_device begin\n";
        }
        prelude
    }

    /// Writes the files into `folder`, and returns the path of the source.
    fn stage(&self, folder: &Path) -> Result<String, Error> {
        let name = Path::new(self.name).file_stem().unwrap_or("default_program".as_ref());
        let (ending, preamble) =
            if self.is_hip { ("hip", "#include <hip/hip_runtime.h>\n#line 1\n") } else { ("cu", "") };
        let name = format!("{}.{ending}", name.display());
        // A variable that holds each address instantiates any template, and shows the symbol.
        let holder = |(index, expression): (usize, &&str)| {
            format!("\n__device__ auto wp_rtc_name_{index} = {expression};")
        };
        let source = preamble.to_owned()
            + self.source
            + &String::from_iter(self.expressions.iter().enumerate().map(holder));
        let prelude = self.prelude();
        for (name, text) in self.headers.iter().copied().chain([(PRELUDE, &prelude[..]), (&name, &source)]) {
            if !Path::new(name)
                .components()
                .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
            {
                return Err(Error::Usage(format!(
                    "the header `{name}` must have a relative name without `..`"
                )));
            }
            files::write(&folder.join(name), text.as_bytes()).map_err(Error::io(folder))?;
        }
        Ok(files::display(&folder.join(name)))
    }
}

fn is_among(names: &str, option: &str) -> bool {
    names.split(' ').any(|name| option.trim_start_matches('-').starts_with(name))
}

/// The names of C's integer types that a text defines for itself.
fn own_standard_types(text: &str) -> Vec<String> {
    let lexed = Lexed::new(text.as_bytes());
    let code = lexed.code();
    let is_defined = |&index: &usize| {
        let is_standard = matches!(
            code.word(index),
            [b'i', b'n', b't', .., b'_', b't'] | [b'u', b'i', b'n', b't', .., b'_', b't']
        );
        let follows_type = matches!(code.before(index), b"char" | b"short" | b"int" | b"long" | b"unsigned");
        is_standard && (code.before(index) == b"using" || follows_type && code.after(index) == b";")
    };
    (0..code.len())
        .filter(is_defined)
        .map(|index| String::from_utf8_lossy(code.word(index)).into_owned())
        .collect()
}

/// What a holder is initialised with, in the text of a module.
fn symbol_of(module: &str, index: usize) -> Option<&str> {
    let definition =
        module.lines().find_map(|line| line.strip_prefix(&format!("@wp_rtc_name_{index} = ")))?;
    definition.split_once('@')?.1.split([' ', ',', ')']).next()
}
