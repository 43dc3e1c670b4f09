//! Builds a port into a shared object for the host, with each file's device bitcode inside it.

use crate::project::Project;
use crate::settings::{Device, ObjectSettings};
use crate::toolchain::device_link::DeviceLink;
use crate::toolchain::diagnostics::Diagnostic;
use crate::toolchain::{self, Toolchain, joined};
use crate::{Error, FileRole, Finding, FindingId, Location, Options, driver, files, support};
use object::{Object, ObjectSymbol};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use waveport_sim::host::{is_hip_function, shim_source};

pub const PROGRAM: &str = "program.so";
pub const SHIM: &str = "libwaveport-hip.so";
pub const NO_MAIN: &str = "the program has no `main`";

/// `malloc` and `new` for the program. It shares its heap with LLVM, whose leavings would otherwise break the
/// many programs that count on a young process's zeros, and make two runs upload different bytes.
const ZEROING_ALLOCATORS: &str = "
void *calloc(unsigned long, unsigned long), *_Znwm(unsigned long);
void *__wrap_malloc(unsigned long bytes) { return calloc(1, bytes); }
void *__wrap__Znwm(unsigned long bytes) { return calloc(1, bytes) ?: _Znwm(bytes); }
void *__wrap__Znam(unsigned long bytes) { return __wrap__Znwm(bytes); }
";

/// Leaves [`PROGRAM`] and [`SHIM`] in `folder`, or returns what is wrong with the sources.
pub fn build(
    pool: &driver::Pool,
    options: &Options,
    toolchain: &Toolchain,
    project: &Project,
    folder: &Path,
) -> Result<Vec<Finding>, Error> {
    let units: Vec<_> =
        (0..project.files.len()).filter(|&it| project.files[it].role != FileRole::Included).collect();
    let Some(first) = units.first().map(|&it| &project.files[it]) else {
        return Err(Error::Usage("there is nothing to run: every input is a header".to_owned()));
    };
    let (mut objects, mut failures) = (Vec::new(), Vec::new());
    let settings = ObjectSettings { checks_imports: units.len() > 1, ..ObjectSettings::default() };
    for (index, (bytes, findings)) in
        driver::objects(pool, options, toolchain, project, &units, settings)?.into_iter().enumerate()
    {
        let object = folder.join(format!("{index}.o"));
        files::write(&object, &bytes).map_err(Error::io(&object))?;
        objects.push(object);
        failures.extend(findings);
    }
    if !failures.is_empty() {
        return Ok(failures);
    }

    let unlinkable = |message: &str, advice| {
        Finding::error(FindingId::LinkError, Location::whole_file(&first.name), message, advice)
    };
    let link = DeviceLink { toolchain, device: Device::Cpu, targets: &options.targets, folder };
    match link.run(&objects) {
        Ok(linked) => objects.extend(linked),
        Err(message) => {
            let advice = "name each of the program's source files once";
            return Ok(Diagnostic::parse_all(&message)
                .iter()
                .map(|error| unlinkable(&error.message, advice))
                .collect());
        }
    }
    let (mut defined, mut undefined) = symbols(&objects)?;
    for stand_in in &STAND_INS {
        if undefined.difference(&defined).any(|name| name.starts_with(stand_in.prefix)) {
            objects.push(stand_in.build(toolchain, folder)?);
            (defined, undefined) = symbols(&objects)?;
        }
    }
    if !defined.contains("main") {
        return Ok(vec![unlinkable(NO_MAIN, "name all of the program's source files")]);
    }
    let needed = || undefined.difference(&defined).map(String::as_str);
    let shim = shim_source(needed().filter(|name| is_hip_function(name))) + ZEROING_ALLOCATORS;
    let source = folder.join("shim.c");
    files::write(&source, shim.as_bytes()).map_err(Error::io(&source))?;
    let shim_flags = ["-fPIC", "-nostartfiles", "-x", "c"];
    toolchain::run(linker(toolchain, folder, SHIM).args(shim_flags).arg(source)).map_err(Error::Tool)?;

    // The program's own definitions must win over those of the libraries that waveport has loaded.
    let mut flags = ["-Wl,-Bsymbolic", "-Wl,--no-undefined", "-pthread"].map(String::from).to_vec();
    let is_replaced = |name: &&str| ZEROING_ALLOCATORS.contains(&format!("__wrap_{name}("));
    flags.extend(needed().filter(is_replaced).map(|name| format!("-Wl,--wrap={name}")));
    let linked =
        toolchain::run(linker(toolchain, folder, PROGRAM).args(flags).args(&objects).arg(folder.join(SHIM)));
    let errors = linked.err().map(|message| Diagnostic::parse_all(&message)).unwrap_or_default();
    let causes = errors
        .iter()
        .filter(|error| errors.len() == 1 || !error.message.starts_with("linker command failed"));
    let advice = "name each of the program's source files once; no library but C's and C++'s is linked";
    Ok(causes.map(|error| unlinkable(&error.message, advice)).collect())
}

/// Functions that are compiled into a program which calls one of them.
struct StandIn {
    /// How their symbols start.
    prefix: &'static str,
    /// The support header that their source includes.
    header: &'static str,
    language: &'static str,
    source: &'static str,
}

const STAND_INS: [StandIn; 2] = [
    StandIn { prefix: "hiprtc", header: "waveport/nvrtc.h", language: "c", source: include_str!("hiprtc.c") },
    StandIn {
        prefix: "wp_curand",
        header: support::RANDOM_FOR_C,
        language: "c++",
        source: "#include <waveport/random_for_c.h>\n",
    },
];

impl StandIn {
    fn build(&self, toolchain: &Toolchain, folder: &Path) -> Result<PathBuf, Error> {
        let folder = folder.join(self.prefix);
        let headers = support::closure([self.header]).into_iter();
        let headers = headers.filter_map(|name| Some((name, support::text(name)?)));
        for (name, text) in headers.chain([("source", self.source)]) {
            files::write(&folder.join(name), text.as_bytes()).map_err(Error::io(&folder))?;
        }
        let mut clang = Command::new(&toolchain.clang);
        clang.current_dir(&folder).args([
            "-c",
            "-O1",
            "-fPIC",
            "-D__HIP_PLATFORM_AMD__",
            "-I.",
            "-x",
            self.language,
            "source",
        ]);
        toolchain::run(clang.arg(joined("-isystem", &toolchain.rocm.root.join("include"))))
            .map_err(Error::Tool)?;
        Ok(folder.join("source.o"))
    }
}

fn linker(toolchain: &Toolchain, folder: &Path, output: &str) -> Command {
    let mut clang = Command::new(&toolchain.clang);
    clang.arg(joined("--ld-path=", &toolchain.lld)).args(["-shared", "-o"]).arg(folder.join(output));
    clang
}

/// The global symbols that the objects define, and those that they need.
fn symbols(objects: &[PathBuf]) -> Result<(BTreeSet<String>, BTreeSet<String>), Error> {
    let (mut defined, mut undefined) = (BTreeSet::new(), BTreeSet::new());
    for path in objects {
        let bytes = std::fs::read(path).map_err(Error::io(path))?;
        let object = object::File::parse(&*bytes)
            .map_err(|error| Error::Tool(format!("{}: {error}", path.display())))?;
        // A weak reference is one that the program can do without.
        let globals = object.symbols().filter(|it| it.is_global() && !(it.is_weak() && it.is_undefined()));
        for symbol in globals {
            if symbol.is_undefined() { &mut undefined } else { &mut defined }
                .extend(symbol.name().map(str::to_owned));
        }
    }
    Ok((defined, undefined))
}
