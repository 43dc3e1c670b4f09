//! Reads and checks the bodies of requests.

use super::examples::examples;
use super::refusal::{Code, Refusal};
use super::supervisor::Supervisor;
use crate::review::text::saved_like;
use axum::extract::{FromRequest, Request};
use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::StreamExt;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::time::Duration;
use strum::VariantArray;
use waveport::Target;

const LONGEST_NAME: usize = 64;
/// How long the rest of a body that is too large is read. A client that is cut off in mid-send sees no refusal.
const DRAIN_TIME: Duration = Duration::from_secs(2);

/// A JSON body within the limit. An empty one is `{}`.
pub struct Body<T>(pub T);

impl<T: DeserializeOwned> FromRequest<Arc<Supervisor>> for Body<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, supervisor: &Arc<Supervisor>) -> Result<Self, Refusal> {
        let (limit, mut bytes) = (supervisor.limits.body_bytes, Vec::new());
        let declared = axum::body::HttpBody::size_hint(request.body()).lower();
        let mut chunks = request.into_body().into_data_stream();
        while declared.max(bytes.len() as u64) <= limit {
            let Some(chunk) = chunks.next().await else {
                let json = if bytes.is_empty() { b"{}" } else { &*bytes };
                let wrong = |error| {
                    Refusal::bad_request(format!("the body is not the JSON that is expected: {error}"))
                };
                return serde_json::from_slice(json).map(Self).map_err(wrong);
            };
            bytes.extend(
                chunk.map_err(|error| Refusal::bad_request(format!("the body is cut short: {error}")))?,
            );
        }
        let drain = async { while let Some(Ok(_)) = chunks.next().await {} };
        let _ = tokio::time::timeout(DRAIN_TIME, drain).await;
        let message = format!("the body is over the limit of {limit} bytes, which `--max-body` sets");
        Err(Refusal::new(Code::BodyTooLarge, message))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SourceRequest {
    cuda_code: String,
    cuda_file: Option<String>,
    kernel_name: Option<String>,
    arch: Option<String>,
    edited_code: Option<String>,
    rtol: Option<f64>,
    atol: Option<f64>,
    compare_output: Option<bool>,
}

/// One pasted file, checked.
#[derive(Serialize, Deserialize)]
pub struct Source {
    /// Safe as a file's stem, in a header and as an argument.
    pub name: String,
    pub target: Target,
    pub cuda: String,
    /// The bytes of the file that the CUDA was opened from.
    pub file: Option<Vec<u8>>,
    pub edited: Option<String>,
    /// Relative, then absolute.
    pub tolerances: [f64; 2],
    pub compare_output: bool,
}

impl Source {
    /// The bytes of an editor's text, which was made from `original`. Only an opened file has a form to keep.
    pub fn saved(&self, text: &str, original: Option<&[u8]>) -> Vec<u8> {
        original.filter(|_| self.file.is_some()).map_or(text.into(), |original| saved_like(original, text))
    }
}

impl SourceRequest {
    pub fn checked(self) -> Result<Source, Refusal> {
        let texts = [("cuda_code", Some(&self.cuda_code)), ("edited_code", self.edited_code.as_ref())];
        for (field, text) in texts.into_iter().filter_map(|(field, text)| Some((field, text?))) {
            if text.trim().is_empty() || text.contains('\0') {
                return Err(Refusal::bad_request(format!("`{field}` is empty, or holds NUL bytes")));
            }
        }
        let tolerances = [self.rtol, self.atol].map(Option::unwrap_or_default);
        if tolerances.iter().any(|&it| it < 0.0) {
            return Err(Refusal::bad_request("`rtol` and `atol` cannot be negative"));
        }
        let file = self.cuda_file.map(|file| BASE64_STANDARD.decode(file)).transpose();
        let file =
            file.map_err(|error| Refusal::bad_request(format!("`cuda_file` is not Base64: {error}")))?;
        let (name, target) = (file_stem(&self.kernel_name.unwrap_or_default()), target(self.arch)?);
        // An edit of the host code may show in nothing else.
        let compare_output = self.compare_output.unwrap_or(true);
        Ok(Source {
            name,
            target,
            cuda: self.cuda_code,
            file,
            edited: self.edited_code,
            tolerances,
            compare_output,
        })
    }
}

fn file_stem(name: &str) -> String {
    let is_kept = |letter: char| letter.is_ascii_alphanumeric() || letter == '_' || letter == '-';
    let name = name.strip_suffix(".cu").unwrap_or(name).trim_start_matches(|it| !is_kept(it) || it == '-');
    let words: Vec<_> = name.split(|it| !is_kept(it)).filter(|word| !word.is_empty()).collect();
    if words.is_empty() { "kernel".to_owned() } else { words.join("_").chars().take(LONGEST_NAME).collect() }
}

/// The page shows HIP, and the CPU device is an AMD GPU.
pub fn targets() -> impl Iterator<Item = Target> {
    Target::VARIANTS.iter().copied().filter(|target| !target.is_nvidia())
}

fn target(arch: Option<String>) -> Result<Target, Refusal> {
    let Some(arch) = arch else { return Ok(Target::default()) };
    targets().find(|target| target.to_string() == arch).ok_or_else(|| {
        let known: Vec<_> = targets().map(|target| target.to_string()).collect();
        Refusal::bad_request(format!("`arch` must be one of {}", known.join(", ")))
    })
}

#[derive(Deserialize)]
pub struct ExamplesRequest {
    #[serde(alias = "kernels")]
    kernel_names: Option<Vec<String>>,
    arch: Option<String>,
}

impl ExamplesRequest {
    /// No names are all of them.
    pub fn checked(self) -> Result<(Vec<String>, Target), Refusal> {
        let mut names: Vec<_> = examples().iter().map(|example| example.name.to_owned()).collect();
        let chosen = self.kernel_names.unwrap_or_default();
        if let Some(unknown) = chosen.iter().find(|name| !names.contains(name)) {
            let message = format!("there is no example `{unknown}`; the examples are {}", names.join(", "));
            return Err(Refusal::bad_request(message));
        }
        names.retain(|name| chosen.is_empty() || chosen.contains(name));
        Ok((names, target(self.arch)?))
    }
}

#[cfg(test)]
mod tests {
    use super::file_stem;

    #[test]
    fn any_name_gives_a_plain_file_name() {
        let cases = [
            ("my-kernel_2.cu", "my-kernel_2"),
            ("../../up", "up"),
            ("/a\\b\r\n\"c", "a_b_c"),
            ("--help", "help"),
            ("</script>", "script"),
            ("..", "kernel"),
        ];
        cases.into_iter().for_each(|(name, stem)| assert_eq!(file_stem(name), stem));
        assert_eq!(file_stem(&"x".repeat(999)).len(), 64);
    }
}
