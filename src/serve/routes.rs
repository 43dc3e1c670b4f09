//! The routes. `docs/review.md` describes each.

use super::API_VERSION;
use super::examples::examples;
use super::guard::{Guard, guard};
use super::job::{Event, Task};
use super::refusal::{Code, Refusal};
use super::request::{Body, ExamplesRequest, SourceRequest, targets};
use super::supervisor::Supervisor;
use super::verdicts::Subject;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::header;
use axum::response::{Html, IntoResponse, Sse, sse};
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use serde_json::{Value, json};
use std::convert::Infallible;
use std::sync::Arc;
use waveport::Target;

type Shared = State<Arc<Supervisor>>;
type Reply<T = Json<Value>> = Result<T, Refusal>;

pub fn router(supervisor: Arc<Supervisor>, gate: Guard) -> Router {
    let (page, health) = (Html(crate::web::app()), Json(health(&supervisor)));
    Router::new()
        .route("/", get(async move || page))
        .route("/health", get(async move || health))
        .route(
            "/demo-kernels",
            get(async || Json(json!({"api_version": API_VERSION, "kernels": examples()}))),
        )
        .route("/port", post(port))
        .route("/cold-start", post(cold_start))
        .route("/recompile", post(recompile))
        .route("/export", post(export))
        .route("/aggregate-metric", post(aggregate_metric))
        .route("/benchmark-report", get(benchmark_report))
        .fallback(async || Refusal::new(Code::NotFound, "there is no such route"))
        .method_not_allowed_fallback(async || {
            Refusal::new(Code::WrongMethod, "the route takes another method")
        })
        .layer(middleware::from_fn_with_state(Arc::new(gate), guard))
        .with_state(supervisor)
}

fn health(Supervisor { limits, .. }: &Supervisor) -> Value {
    let machine = waveport::machine();
    // Anyone on the machine can ask, so the paths are left out.
    let toolchain =
        machine.toolchain.iter().map(|part| json!({"name": part.name, "found": part.path.is_some()}));
    json!({
        "status": "ok",
        "version": env!("CARGO_PKG_VERSION"),
        "api_version": API_VERSION,
        "toolchain": toolchain.collect::<Vec<_>>(),
        "devices": machine.devices,
        "targets": targets().collect::<Vec<_>>(),
        "default_target": Target::default(),
        "limits": {"body_bytes": limits.body_bytes, "job_seconds": limits.job_time.as_secs(), "jobs": limits.jobs},
    })
}

async fn port(State(supervisor): Shared, Body(request): Body<SourceRequest>) -> Reply<impl IntoResponse> {
    let mut events = supervisor.start(Task::Port(request.checked()?))?;
    let lines =
        stream::poll_fn(move |context| events.poll_recv(context)).map(|event| json!(event).to_string());
    let lines = lines.chain(stream::iter(["[DONE]".to_owned()]));
    Ok(Sse::new(lines.map(|line| Ok::<_, Infallible>(sse::Event::default().data(line)))))
}

async fn cold_start(State(supervisor): Shared, Body(request): Body<SourceRequest>) -> Reply {
    let (events, mut result) = finish(&supervisor, Task::Port(request.checked()?)).await?;
    result["events"] = json!(events);
    Ok(Json(result))
}

async fn recompile(State(supervisor): Shared, Body(request): Body<SourceRequest>) -> Reply {
    let source = request.checked()?;
    if source.edited.is_none() {
        return Err(Refusal::bad_request("`edited_code` is missing"));
    }
    let subject = Subject::of(&source);
    let (_, result) = finish(&supervisor, Task::Recompile(source)).await?;
    let verdict = Deserialize::deserialize(&result["verification"]).map_err(std::io::Error::from)?;
    supervisor.verdicts.remember(subject, verdict);
    Ok(Json(result))
}

async fn export(State(supervisor): Shared, Body(request): Body<SourceRequest>) -> Reply<impl IntoResponse> {
    let source = request.checked()?;
    let disposition = format!("attachment; filename=\"{}-port.zip\"", source.name);
    let verdict = supervisor.verdicts.last_on(&Subject::of(&source));
    let (_, result) = finish(&supervisor, Task::Export(source, verdict)).await?;
    let zip =
        BASE64_STANDARD.decode(result["zip"].as_str().unwrap_or_default()).map_err(std::io::Error::other)?;
    Ok((
        [(header::CONTENT_TYPE, "application/zip".to_owned()), (header::CONTENT_DISPOSITION, disposition)],
        zip,
    ))
}

async fn aggregate_metric(State(supervisor): Shared, Body(request): Body<ExamplesRequest>) -> Reply {
    let (names, target) = request.checked()?;
    Ok(Json(finish(&supervisor, Task::Examples { names, target }).await?.1))
}

async fn benchmark_report(
    supervisor: Shared,
    query: Result<Query<ExamplesRequest>, QueryRejection>,
) -> Reply {
    let Query(request) = query.map_err(|error| Refusal::bad_request(error.body_text()))?;
    aggregate_metric(supervisor, Body(request)).await
}

/// Runs a job to its end, and gives the events on the way and the result.
async fn finish(supervisor: &Supervisor, task: Task) -> Reply<(Vec<Event>, Value)> {
    let (mut events, mut passed) = (supervisor.start(task)?, Vec::new());
    while let Some(event) = events.recv().await {
        match event {
            Event::Result(fields) => return Ok((passed, Value::Object(fields))),
            Event::Error(refusal) => return Err(refusal),
            progress => passed.push(progress),
        }
    }
    Err(Refusal::new(Code::JobFailed, "the server is stopping"))
}
