//! Writes the program that carries out a launch file.
//!
//! The compiler knows the parameters' types, so the program asserts that each argument fits. Every such line has
//! the words for its failure kept beside it.

use std::collections::HashMap;
use std::path::PathBuf;
use toml::Value;
use waveport::Instruction;
use waveport_runtime::formats::launch_file::{Extent, Launch, LaunchFile, is_word, parameter_name};

const HELPERS: &str = include_str!("program.h");

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Api {
    Cuda,
    Hip,
}

pub struct Program {
    api: Api,
    lines: Vec<String>,
    /// By line, from 1.
    faults: HashMap<usize, Fault>,
}

/// What an error on a line means.
enum Fault {
    Known(String),
    /// The compiler's message completes it.
    Begun(String),
}

/// An argument, or a part of one.
struct Slot {
    /// In C++.
    place: String,
    /// Such as `p.weights[2]`.
    name: String,
}

pub fn input_name(buffer: &str) -> String {
    format!("{buffer}.input")
}

pub fn result_name(buffer: &str) -> String {
    format!("{buffer}.result")
}

impl Program {
    /// Only takes the kernels' addresses, so that compiling it yields their parameters.
    pub fn naming(sources: &[PathBuf], kernels: &[String]) -> Self {
        let mut program = Self::including(sources, Api::Cuda);
        program.add("int main() {");
        for kernel in kernels {
            let fault = format!("`{kernel}` does not name one kernel of the inputs");
            program.add_checked(format!("  (void)&{};", one_line(kernel)), Fault::Begun(fault));
        }
        program.add("}");
        program
    }

    /// Its first argument is the folder of the buffers' files. With a second, it saves the results there.
    pub fn launching(
        sources: &[PathBuf],
        file: &LaunchFile,
        kernels: &[&Instruction],
        api: Api,
    ) -> Result<Self, String> {
        let mut program = Self::including(sources, api);
        program.add("int main(int wp_count, char **wp_arguments) {");
        for (name, buffer) in &file.buffers {
            let (bytes, input) = (buffer.contents.bytes.len(), input_name(name));
            program.add(format!("  void *buffer_{name}, *wp_host_{name} = malloc({bytes});"));
            program.add(format!("  {api}Malloc(&buffer_{name}, {bytes});"));
            program.add(format!(
                "  wp_launches::transfer(wp_arguments[1], {input:?}, false, wp_host_{name}, {bytes});"
            ));
            program.add(format!(
                "  {api}Memcpy(buffer_{name}, wp_host_{name}, {bytes}, {api}MemcpyHostToDevice);"
            ));
        }
        for (index, launch) in file.launches.iter().enumerate() {
            let title = format!("launch {} of `{}`", index + 1, launch.kernel);
            program.add_launch(launch, file, kernels, &title).map_err(|fault| format!("{title}: {fault}"))?;
        }
        for (name, buffer) in &file.buffers {
            let (bytes, result) = (buffer.contents.bytes.len(), result_name(name));
            program.add(format!(
                "  {api}Memcpy(wp_host_{name}, buffer_{name}, {bytes}, {api}MemcpyDeviceToHost);"
            ));
            let save =
                format!("wp_launches::transfer(wp_arguments[1], {result:?}, true, wp_host_{name}, {bytes})");
            program.add(format!("  if (wp_count > 2) {save};"));
        }
        program.add("}");
        Ok(program)
    }

    pub fn file_name(&self) -> &'static str {
        if self.api == Api::Cuda { "launches.cu" } else { "launches.hip" }
    }

    pub fn text(&self) -> String {
        self.lines.join("\n") + "\n"
    }

    /// What is wrong with the launch file if the compiler says `message` of this line.
    pub fn fault_at(&self, line: usize, message: &str) -> Option<String> {
        Some(match self.faults.get(&line)? {
            Fault::Known(words) => words.clone(),
            Fault::Begun(words) => format!("{words}: {message}"),
        })
    }

    fn including(sources: &[PathBuf], api: Api) -> Self {
        let mut program = Self { api, lines: Vec::new(), faults: HashMap::new() };
        program.add(if api == Api::Cuda {
            "#include <cuda_runtime.h>"
        } else {
            "#include <hip/hip_runtime.h>"
        });
        HELPERS.lines().for_each(|line| program.add(line));
        // A file may have a `main` of its own.
        program.add("#define main wp_unused_main");
        sources.iter().for_each(|source| program.add(format!("#include \"{}\"", source.display())));
        program.add("#undef main");
        program
    }

    fn add(&mut self, line: impl Into<String>) {
        self.lines.push(line.into());
    }

    fn add_checked(&mut self, line: String, fault: Fault) {
        self.add(line);
        self.faults.insert(self.lines.len(), fault);
    }

    fn add_launch(
        &mut self,
        launch: &Launch,
        file: &LaunchFile,
        kernels: &[&Instruction],
        title: &str,
    ) -> Result<(), String> {
        let (api, kernel) = (self.api, one_line(&launch.kernel));
        let parameters =
            &signature(&launch.kernel, kernels).ok_or("it is not a `__global__` function")?.arguments;
        let names: Vec<_> = parameters
            .iter()
            .enumerate()
            .map(|(at, parameter)| parameter_name(at, &parameter.name))
            .collect();
        launch.check_names(&names)?;
        self.add("  {");
        let mut arguments = Vec::new();
        for (at, (name, parameter)) in names.into_iter().zip(parameters).enumerate() {
            let declared = &parameter.type_name;
            let value = launch.argument(&name, declared)?;
            self.add(format!(
                "    wp_launches::Zeroed<decltype(wp_launches::parameter<{at}>(&{kernel}))> wp_argument_{at};"
            ));
            let slot = Slot { place: format!("wp_argument_{at}.wp_value"), name };
            self.add_value(
                &slot,
                value,
                file,
                &format!("{title}, whose `{}` is of type `{declared}`", slot.name),
            )?;
            arguments.push(slot.place);
        }
        let ([grid, block], shared) = ([&launch.grid, &launch.block].map(dim3), launch.shared_bytes);
        let line = format!("    {kernel}<<<{grid}, {block}, {shared}>>>({});", arguments.join(", "));
        self.add_checked(line, Fault::Begun(title.to_owned()));
        self.add(format!("    const {api}Error_t wp_error = {api}GetLastError();"));
        self.add(format!(
            "    wp_launches::require(wp_error == {api}Success, {title:?}, {api}GetErrorString(wp_error));"
        ));
        self.add(format!("    {api}DeviceSynchronize();"));
        self.add("  }");
        Ok(())
    }

    /// `context` says which launch and which parameter the slot belongs to.
    fn add_value(
        &mut self,
        slot: &Slot,
        value: &Value,
        file: &LaunchFile,
        context: &str,
    ) -> Result<(), String> {
        let Slot { place, name } = slot;
        let own_type = format!("wp_type_{}", self.lines.len());
        let line = format!("    typedef wp_launches::Bare<decltype({place})>::type {own_type};");
        self.add_checked(line, Fault::Known(format!("{context}: there is no `{name}`")));
        let mut require = |test: String, what: &str| {
            let fault = format!("{context}: `{name}` cannot be {what}");
            self.add_checked(format!("    static_assert(wp_launches::{test}, \"\");"), Fault::Known(fault));
        };
        let expression = match value {
            Value::Boolean(truth) => {
                return self.add_value(slot, &Value::Integer((*truth).into()), file, context);
            }
            Value::Integer(number) => {
                let literal = format!("(long long){:#x}ULL", *number as u64);
                require(format!("takes_integer<{own_type}>({literal})"), &number.to_string());
                literal
            }
            Value::Float(number) => {
                require(format!("takes_float<{own_type}>()"), &format!("{number:?}"));
                format!("__builtin_bit_cast(double, {:#x}ULL)", number.to_bits())
            }
            Value::String(buffer) => {
                let missing =
                    || format!("`{name}` names the buffer `{buffer}`, which is not under `[buffers]`");
                let element = file.buffers.get(buffer).ok_or_else(missing)?.contents.element;
                let test =
                    format!("takes_buffer<{own_type}>({}, {})", element.bytes(), element.range().is_none());
                require(test, &format!("the buffer `{buffer}`, which holds {element}"));
                format!("buffer_{buffer}")
            }
            Value::Array(items) => {
                require(
                    format!("takes_list<{own_type}>({})", items.len()),
                    &format!("a list of {}", items.len()),
                );
                let mut items = items.iter().enumerate();
                return items.try_for_each(|(at, item)| {
                    self.add_value(&slot.part(&format!("[{at}]")), item, file, context)
                });
            }
            Value::Table(fields) => {
                return fields.iter().try_for_each(|(field, item)| match is_word(field) {
                    true => self.add_value(&slot.part(&format!(".{field}")), item, file, context),
                    false => Err(format!("`{name}` has no field `{field}`")),
                });
            }
            Value::Datetime(_) => return Err(format!("`{name}` cannot be a date")),
        };
        let line = format!("    const_cast<{own_type} &>({place}) = ({own_type}){expression};");
        self.add_checked(line, Fault::Begun(format!("{context}: `{name}` cannot take this value")));
        Ok(())
    }
}

impl Slot {
    fn part(&self, selector: &str) -> Self {
        Self { place: format!("{}{selector}", self.place), name: format!("{}{selector}", self.name) }
    }
}

/// An instance may be spelled in many ways, but all of a template's have the same names for their parameters.
fn signature<'a>(name: &str, kernels: &[&'a Instruction]) -> Option<&'a Instruction> {
    fn bare(name: &str) -> Option<&str> {
        name.split('<').next()?.rsplit("::").next().map(str::trim)
    }
    let exact = kernels.iter().find(|kernel| kernel.kernel == name);
    exact.or_else(|| kernels.iter().find(|kernel| bare(&kernel.kernel) == bare(name))).copied()
}

/// The faults are kept by line.
fn one_line(name: &str) -> String {
    name.replace(['\n', '\r'], " ")
}

fn dim3(extent: &Extent) -> String {
    let [x, y, z] = extent.axes();
    format!("dim3({x}u, {y}u, {z}u)")
}
