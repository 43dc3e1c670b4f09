//! Why a request got no result. A source that does not port is no refusal: its result has findings.

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use waveport::Error;

#[derive(Debug, Serialize, Deserialize)]
pub struct Refusal {
    code: Code,
    error: String,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Code {
    BadRequest,
    WrongToken,
    WrongHost,
    WrongOrigin,
    NotFound,
    WrongMethod,
    BodyTooLarge,
    TooManyJobs,
    JobFailed,
    MissingTool,
    TimeLimit,
}

impl Refusal {
    pub fn new(code: Code, error: impl Into<String>) -> Self {
        Self { code, error: error.into() }
    }

    pub fn bad_request(error: impl Into<String>) -> Self {
        Self::new(Code::BadRequest, error)
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let code = match error {
            Error::Usage(_) => Code::BadRequest,
            Error::MissingTool { .. } => Code::MissingTool,
            _ => Code::JobFailed,
        };
        Self::new(code, error.to_string())
    }
}

impl From<std::io::Error> for Refusal {
    fn from(error: std::io::Error) -> Self {
        Self::new(Code::JobFailed, format!("the job failed: {error}"))
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let (status, header) = match self.code {
            Code::BadRequest => (StatusCode::BAD_REQUEST, None),
            Code::WrongToken => (StatusCode::UNAUTHORIZED, Some((header::WWW_AUTHENTICATE, "Bearer"))),
            Code::WrongHost | Code::WrongOrigin => (StatusCode::FORBIDDEN, None),
            Code::NotFound => (StatusCode::NOT_FOUND, None),
            Code::WrongMethod => (StatusCode::METHOD_NOT_ALLOWED, None),
            Code::BodyTooLarge => (StatusCode::PAYLOAD_TOO_LARGE, None),
            Code::TooManyJobs => (StatusCode::TOO_MANY_REQUESTS, Some((header::RETRY_AFTER, "2"))),
            Code::JobFailed => (StatusCode::INTERNAL_SERVER_ERROR, None),
            Code::MissingTool => (StatusCode::SERVICE_UNAVAILABLE, None),
            Code::TimeLimit => (StatusCode::GATEWAY_TIMEOUT, None),
        };
        let mut response = (status, Json(self)).into_response();
        response.headers_mut().extend(header.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    }
}
