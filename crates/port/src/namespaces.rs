//! Ports names in the namespaces of CUDA's C++ libraries: CUB, Thrust, libcu++ and cooperative groups.

use super::port::Port;
use super::tokens::{Lexed, Tokens};
use rustc_hash::FxHashMap;
use std::sync::LazyLock;
use waveport_ir::{FindingId, Severity};

const GROUPS: &str = "cooperative_groups";
const OPENING: [&str; 4] = ["cuda", "::", "std", ";"];

#[derive(Clone, Copy)]
struct Row {
    replacement: &'static str,
    header: &'static str,
    advice: &'static str,
}

/// By namespace and name.
static ROWS: LazyLock<FxHashMap<String, Row>> = LazyLock::new(|| {
    let lines = include_str!("namespaces.tsv").lines().filter(|line| !line.starts_with('#'));
    let rows = lines.flat_map(|line| {
        let mut columns = line.split('\t');
        let [namespace, names, replacement, header, advice] =
            std::array::from_fn(|_| columns.next().unwrap_or_default());
        names
            .split(' ')
            .map(move |name| (format!("{namespace}::{name}"), Row { replacement, header, advice }))
    });
    rows.collect()
});

/// What a file says about the namespaces that it uses.
#[derive(Default)]
struct Context<'a> {
    /// The aliases of `cooperative_groups`.
    group_aliases: Vec<&'a [u8]>,
    /// Projects often have a namespace `cuda` of their own.
    declares_cuda: bool,
    includes_libcudacxx: bool,
    /// Whether it has `using namespace cuda::std`.
    opens_libcudacxx: bool,
}

pub fn rename(lexed: &Lexed<'_>, port: &mut Port<'_>) {
    if !lexed.may_mention(&["::", "namespace"]) {
        return;
    }
    let code = lexed.code();
    let mut context = Context { group_aliases: vec![b"cg"], ..Context::default() };
    for index in lexed.find(|word| word == b"namespace") {
        context.declares_cuda |= (code.after(index), code.word(index + 2)) == (b"cuda", b"{");
        context.opens_libcudacxx |=
            (1..=4).map(|offset| code.word(index + offset)).eq(OPENING.map(str::as_bytes));
        if code.word(index + 2) == b"=" && code.word(index + 3) == GROUPS.as_bytes() {
            context.group_aliases.push(code.after(index));
        }
    }
    context.includes_libcudacxx = lexed.directive_runs().any(|tokens| tokens.word(1).starts_with(b"<cuda/"));
    for tokens in lexed.definitions() {
        (2..tokens.len()).for_each(|index| context.rename_at(tokens, index, || Severity::Warning, port));
    }
    let may_be_root =
        |word: &[u8]| matches!(word, [b'c', ..] | b"thrust") || context.group_aliases.contains(&word);
    for index in lexed.find(may_be_root) {
        let severity = || if lexed.is_conditional(index) { Severity::Warning } else { Severity::Error };
        context.rename_at(code, index, severity, port);
    }
}

impl Context<'_> {
    fn rename_at(
        &self,
        tokens: Tokens<'_>,
        first: usize,
        severity: impl Fn() -> Severity,
        port: &mut Port<'_>,
    ) {
        let root = match tokens.word(first) {
            b"cub" => "cub",
            b"thrust" => "thrust",
            b"cuda"
                if self.includes_libcudacxx || !self.declares_cuda || tokens.word(first + 2) == b"std" =>
            {
                "cuda"
            }
            b"cooperative_groups" => GROUPS,
            // The namespace that the port opens holds the standard library's `complex` too.
            b"complex"
                if self.opens_libcudacxx && tokens.after(first) == b"<" && tokens.before(first) != b"::" =>
            {
                return port.replace(tokens.range(first), "wp_cuda::std::complex");
            }
            b"cuda_category" if tokens.before(first) == b"::" => {
                return port.replace(tokens.range(first), "hip_category");
            }
            word if self.group_aliases.contains(&word) => GROUPS,
            _ => return,
        };
        let is_global = tokens.before(first) == b"::";
        let outer = first.wrapping_sub(2);
        if is_global && tokens.is_identifier(outer) && tokens.touches_next(outer) {
            return;
        }
        // Whoever opens CUB's namespace specialises its templates, which are hipCUB's.
        if (tokens.before(first), root, tokens.after(first)) == (b"namespace", "cub", b"{") {
            return port.replace(tokens.range(first), "hipcub");
        }
        let Some((last, row)) = self.find_row(tokens, first, root) else { return };
        let namespace = tokens.range(first).start..tokens.range(last).end;
        if row.replacement == "-" {
            let end = tokens
                .range(if tokens.after(last) == b"::" { (last + 2).min(tokens.len() - 1) } else { last })
                .end;
            let name = String::from_utf8_lossy(&tokens.text[namespace.start..end]);
            let message = format!("`{name}` has no HIP counterpart");
            let id = row.header.parse().unwrap_or(FindingId::UnsupportedApi);
            port.report(id, severity(), namespace.start..end, message, row.advice);
        } else if asks_for_standard_limits(tokens, last + 2) {
            port.replace(namespace, "std");
        } else {
            port.replace(namespace, row.replacement);
            (!row.header.is_empty()).then(|| port.require(row.header));
        }
    }

    /// The row of the innermost namespace that has one, and the last token of that namespace.
    fn find_row(&self, tokens: Tokens<'_>, first: usize, root: &str) -> Option<(usize, Row)> {
        let start = first - usize::from(tokens.before(first) == b"::");
        let names_namespace = tokens.before(start) == b"namespace"
            && tokens.word(start.wrapping_sub(2)) == b"using"
            || tokens.before(start) == b"=" && tokens.word(start.wrapping_sub(3)) == b"namespace";
        let (mut path, mut found) = (root.to_owned(), None);
        for last in (first..tokens.len()).step_by(2).take(3) {
            let row = |name: &str| Some((last, *ROWS.get(&format!("{path}::{name}"))?));
            if tokens.after(last) != b"::" {
                let is_ours = names_namespace && (path != "cuda" || self.includes_libcudacxx);
                return is_ours.then(|| row(".")).flatten().or(found);
            }
            let name = String::from_utf8_lossy(tokens.word(last + 2));
            found = row(&name).or_else(|| row("*")).or(found);
            path = format!("{path}::{name}");
        }
        found
    }
}

/// The standard library has the limits of the built-in types, but not those of `__half`.
fn asks_for_standard_limits(tokens: Tokens<'_>, name: usize) -> bool {
    let argument = tokens.word(name + 2);
    tokens.word(name) == b"numeric_limits"
        && (matches!(argument, b"float" | b"double" | b"int" | b"unsigned" | b"long" | b"short" | b"char")
            || matches!(
                argument,
                [b'i', b'n', b't', .., b't'] | [b'u', b'i', b'n', b't', .., b't'] | b"size_t"
            ))
}

/// A size that is no literal is caught by an assertion in the support header.
#[cfg(test)]
mod tests {
    use super::ROWS;
    use crate::tests::{findings, ported};
    use waveport_ir::{FindingId, Severity};

    #[track_caller]
    fn check(cuda: &str, hip: &str) {
        assert_eq!(ported(cuda), hip);
        assert_eq!(ported(hip), hip);
    }

    #[test]
    fn cub_becomes_hipcub_unless_the_results_differ() {
        check(
            "::cub::DeviceSelect::If(); cub::WarpScan<int> s;",
            "::hipcub::DeviceSelect::If(); wp_cub::WarpScan<int> s;",
        );
        check("using namespace cub; namespace c = ::cub;", "using namespace wp_cub; namespace c = ::wp_cub;");
        check(
            "#define LANE cub::LaneId()\nnamespace cub {}",
            "#define LANE wp_cub::LaneId()\nnamespace hipcub {}",
        );
    }

    #[test]
    fn libcudacxx_becomes_the_standard_library_where_that_suffices() {
        check("cuda::std::array<cuda::std::atomic<int>, 2>", "std::array<wp_cuda::std::atomic<int>, 2>");
        check(
            "using namespace cuda::std; complex<float> z;",
            "using namespace wp_cuda::std; wp_cuda::std::complex<float> z;",
        );
        check("cuda::std::numeric_limits<int>::max()", "std::numeric_limits<int>::max()");
        check("cuda::std::numeric_limits<T>::max()", "wp_cuda::std::numeric_limits<T>::max()");
        check(
            "using namespace cuda::std::chrono; namespace s = cuda::std;",
            "using namespace std::chrono; namespace s = wp_cuda::std;",
        );
        check(
            "thrust::cuda::par.on(s); return ::cuda::maximum<>();",
            "thrust::hip::par.on(s); return ::wp_cuda::maximum<>();",
        );
    }

    #[test]
    fn the_programs_own_names_stay() {
        let own =
            "int cub = cuda + 1; at::cuda::barrier(); my::cub::Sum(); using namespace cuda; cuda::launch();";
        check(own, own);
        assert_eq!(findings(own), []);
        assert_eq!(findings("namespace cuda { void barrier(); } void f() { cuda::barrier(); }"), []);
    }

    #[test]
    fn what_has_no_counterpart_is_reported() {
        let text = "namespace g = cooperative_groups;\ng::this_multi_grid();\ng::tiled_partition<64>(b);\n\
                    cuda::annotated_ptr<s> b;\ncuda::ptx::fence();\ng::tiled_partition<32>(b);";
        assert_eq!(findings(text), [2, 4, 5].map(|line| (line, FindingId::UnsupportedApi, Severity::Error)));
        assert_eq!(findings("cg::this_cluster();"), [(1, FindingId::BlockCluster, Severity::Error)]);
    }

    #[test]
    fn each_support_header_has_the_names_that_it_is_listed_for() {
        for (name, row) in
            ROWS.iter().filter(|(name, row)| row.header.ends_with(".h") && !name.ends_with('.'))
        {
            let word = name.rsplit(':').next().unwrap();
            assert!(crate::tests::support_header(row.header).unwrap().contains(word), "{name}");
        }
    }
}
