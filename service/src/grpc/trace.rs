//! `TraceService`.

use std::{
    collections::HashMap,
    io::{self, BufWriter, Write},
    time::Duration,
};

use futures::{Stream, StreamExt, TryStreamExt, stream};
use tokio::{io::AsyncWriteExt, sync::mpsc};
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status, Streaming};
use touchline_proto::{
    CHUNK_BYTES, Error, Reason, Result,
    v1::{trace_service_server::TraceService, *},
};
use touchline_trace::Store;

use super::{Handlers, Replies, Reply, caller, chunks, split};
use crate::{cluster::Stored, visit::Visit};

/// Journals are polled, since another process may be writing them.
const FOLLOWING_PAUSE: Duration = Duration::from_millis(100);

/// Hands what is written on as chunks, and blocks while the reader is behind.
struct Chunks(mpsc::Sender<Result<Vec<u8>>>);

impl Write for Chunks {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let chunk = &bytes[..bytes.len().min(CHUNK_BYTES)];
        self.0.blocking_send(Ok(chunk.to_vec())).map(|()| chunk.len()).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn unstored(error: io::Error) -> Error {
    Error::new(Reason::Unavailable, format!("the trace store cannot be used: {error}"))
}

impl Handlers {
    async fn stored<T: Send + 'static>(&self, answer: impl FnOnce(&Store) -> Result<T> + Send + 'static) -> Reply<T> {
        Ok(Response::new(self.0.runs.with_store(answer).await?))
    }

    /// With all that an open session has recorded so far.
    async fn trace(&self, visit: &Visit, session_id: String, mut trace_id: String) -> Result<Trace> {
        if trace_id.is_empty() && session_id.is_empty() {
            return Err(Error::invalid("trace_id or session_id is required"));
        }
        let mut warning = String::new();
        if let Some(lease) = trace_id.is_empty().then(|| self.0.lease(&session_id, &visit.principal).ok()).flatten()
            && let Some(flushed) = lease.recorder.flush().await?
        {
            (trace_id, warning) = (flushed.id, flushed.warning);
        }
        let find =
            move |store: &Store| if trace_id.is_empty() { store.latest_of(&session_id) } else { store.get(&trace_id) };
        // A full disk may have kept the warning from the index, or the whole trace.
        let found = self.0.runs.with_store(find).await;
        found.iter().try_for_each(|trace| visit.principal.check_reach("trace", &trace.owner))?;
        match found {
            found if warning.is_empty() => found,
            Ok(trace) => Ok(Trace { warning, ..trace }),
            Err(_) => Err(Error::new(Reason::Unavailable, warning)),
        }
    }

    async fn check_trace(&self, visit: &Visit, trace_id: &str) -> Result<Trace> {
        match trace_id {
            "" => Err(Error::invalid("the trace's id is required")),
            id => self.trace(visit, String::new(), id.to_owned()).await,
        }
    }

    /// Into a file that has no name.
    async fn receive_zip(&self, mut chunks: impl Stream<Item = Result<Vec<u8>>> + Unpin) -> Result<std::fs::File> {
        let (file, limits) = self.0.runs.with_store(|store| Ok((store.scratch_file()?, store.limits()))).await?;
        let (mut file, mut size) = (tokio::fs::File::from_std(file), 0);
        while let Some(chunk) = chunks.try_next().await? {
            size += chunk.len() as u64;
            if size > limits.max_bytes {
                let message = format!("the zip is too large: the store keeps {} MiB in all", limits.max_bytes >> 20);
                return Err(Error::new(Reason::LimitExceeded, message));
            }
            file.write_all(&chunk).await.map_err(unstored)?;
        }
        file.flush().await.map_err(unstored)?;
        Ok(file.into_std().await)
    }

    async fn traces(&self, visit: &Visit, request: ListTracesRequest) -> Result<ListTracesResponse> {
        let here = |request| {
            let reader = visit.principal.clone();
            self.0.runs.with_store(move |store| {
                let (traces, next_page_token) = store.list(&request, reader.scope())?;
                Ok(ListTracesResponse { traces, next_page_token, ..Default::default() })
            })
        };
        self.list(visit, request, here).await
    }

    /// Names the traces that the attempts have on other replicas.
    async fn add_foreign_traces(&self, visit: &Visit, run_id: String, tests: &mut [TestResult]) -> Result<()> {
        let (visit, mut ids) = (Visit { is_forwarded: false, ..visit.clone() }, HashMap::new());
        let mut request = ListTracesRequest { run_id, page_size: u32::MAX, ..Default::default() };
        loop {
            let page = self.traces(&visit, request.clone()).await?;
            let attempts = page.traces.into_iter().filter_map(|trace| Some((trace.attempt?, trace.id)));
            ids.extend(attempts.filter_map(|(attempt, id)| Some(((attempt.test?.id, attempt.number), id))));
            request.page_token = page.next_page_token;
            if request.page_token.is_empty() {
                break;
            }
        }
        for TestResult { test, attempts } in tests {
            for attempt in attempts.iter_mut().filter(|attempt| attempt.trace_id.is_empty()) {
                let id = test.as_ref().and_then(|test| ids.remove(&(test.id.clone(), attempt.number)));
                attempt.trace_id = id.unwrap_or_default();
            }
        }
        Ok(())
    }
}

#[tonic::async_trait]
impl TraceService for Handlers {
    async fn list_traces(&self, request: Request<ListTracesRequest>) -> Reply<ListTracesResponse> {
        let (visit, request) = split(request)?;
        Ok(Response::new(self.traces(&visit, request).await?))
    }

    async fn get_trace(&self, request: Request<GetTraceRequest>) -> Reply<GetTraceResponse> {
        let (visit, GetTraceRequest { session_id, trace_id }) = split(request)?;
        Ok(Response::new(GetTraceResponse { trace: Some(self.trace(&visit, session_id, trace_id).await?) }))
    }

    type ReadTraceStream = Replies<ReadTraceResponse>;

    async fn read_trace(&self, request: Request<ReadTraceRequest>) -> Reply<Self::ReadTraceStream> {
        let (visit, ReadTraceRequest { session_id, trace_id, follow }) = split(request)?;
        let (trace, runs) = (self.trace(&visit, session_id, trace_id).await?, self.0.runs.clone());
        let id = trace.id.clone();
        let cursor = runs.with_store(move |store| Ok(store.cursor(&trace))).await?;
        let batches = stream::try_unfold((runs, id, cursor), move |(runs, id, mut cursor)| async move {
            loop {
                let trace_id = id.clone();
                let read = runs.with_store(move |store| {
                    // Asked first, so that nothing is written between the last read and the end.
                    let may_grow = follow && store.get(&trace_id)?.verdict() == Verdict::Running;
                    Ok((cursor.next_events()?, may_grow, cursor))
                });
                let (events, may_grow);
                (events, may_grow, cursor) = read.await?;
                match (events.is_empty(), may_grow) {
                    (false, _) => return Ok::<_, Status>(Some((ReadTraceResponse { events }, (runs, id, cursor)))),
                    (true, true) => tokio::time::sleep(FOLLOWING_PAUSE).await,
                    (true, false) => return Ok(None),
                }
            }
        });
        Ok(Response::new(batches.boxed()))
    }

    type ReadBlobStream = Replies<ReadBlobResponse>;

    async fn read_blob(&self, request: Request<ReadBlobRequest>) -> Reply<Self::ReadBlobStream> {
        let (visit, ReadBlobRequest { trace_id, hash }) = split(request)?;
        self.check_trace(&visit, &trace_id).await?;
        let path = self.0.runs.with_store(move |store| store.blob_path(&trace_id, &hash)).await?;
        let file = tokio::fs::File::open(path).await.map_err(unstored)?;
        Ok(Response::new(chunks(file).map_ok(|chunk| ReadBlobResponse { chunk }).boxed()))
    }

    async fn add_to_trace(&self, request: Request<AddToTraceRequest>) -> Reply<AddToTraceResponse> {
        let (caller, (visit, request)) = (caller(&request), split(request)?);
        if request.attachments.iter().any(|attachment| attachment.name.is_empty() || attachment.body.is_none()) {
            return Err(Error::invalid("an attachment needs a name and a body").into());
        }
        self.0.lease(&request.session_id, &visit.principal)?.recorder.add(request, &caller);
        Ok(Response::new(AddToTraceResponse {}))
    }

    type ExportTraceStream = Replies<ExportTraceResponse>;

    async fn export_trace(&self, request: Request<ExportTraceRequest>) -> Reply<Self::ExportTraceStream> {
        let (format, (visit, ExportTraceRequest { session_id, trace_id, .. })) =
            (request.get_ref().format(), split(request)?);
        let (trace, runs) = (self.trace(&visit, session_id, trace_id).await?, self.0.runs.clone());
        let (sender, receiver) = mpsc::channel(4);
        tokio::spawn(async move {
            let mut out = BufWriter::with_capacity(CHUNK_BYTES, Chunks(sender.clone()));
            let export = move |store: &Store| {
                store.timeline(trace)?.export(format, &mut out)?;
                out.flush().map_err(unstored)
            };
            if let Err(error) = runs.with_store(export).await {
                let _ = sender.send(Err(error)).await;
            }
        });
        Ok(Response::new(
            ReceiverStream::new(receiver).map_ok(|chunk| ExportTraceResponse { chunk }).err_into().boxed(),
        ))
    }

    async fn import_trace(&self, request: Request<Streaming<ImportTraceRequest>>) -> Reply<ImportTraceResponse> {
        let (visit, messages) = split(request)?;
        let file = self.receive_zip(messages.map_ok(|message| message.chunk).err_into()).await?;
        self.stored(move |store| Ok(ImportTraceResponse { trace: Some(store.import(file, &visit.principal.team)?) }))
            .await
    }

    async fn pin_trace(&self, request: Request<PinTraceRequest>) -> Reply<PinTraceResponse> {
        let (visit, PinTraceRequest { trace_id, pinned }) = split(request)?;
        self.check_trace(&visit, &trace_id).await?;
        self.stored(move |store| Ok(PinTraceResponse { trace: Some(store.pin(&trace_id, pinned.unwrap_or(true))?) }))
            .await
    }

    async fn delete_trace(&self, request: Request<DeleteTraceRequest>) -> Reply<DeleteTraceResponse> {
        let (visit, DeleteTraceRequest { trace_id }) = split(request)?;
        let id = self.check_trace(&visit, &trace_id).await?.id;
        self.0.runs.with_store(move |store| store.delete(&id)).await?;
        visit.audit("deleted", &trace_id, "");
        Ok(Response::new(DeleteTraceResponse {}))
    }

    async fn compare_traces(&self, request: Request<CompareTracesRequest>) -> Reply<CompareTracesResponse> {
        let (visit, CompareTracesRequest { left_trace_id, right_trace_id }) = split(request)?;
        let left = self.check_trace(&visit, &left_trace_id).await?;
        let compare = |left, right: &_| CompareTracesResponse { steps: touchline_trace::compare(&left, right) };
        if let Some(cluster) = &self.0.cluster
            && let Some(keeper) = cluster.keeper_of(&Stored::Trace(right_trace_id.clone())).await?
        {
            let export = ExportTraceRequest { trace_id: right_trace_id, ..Default::default() };
            let zip = self.receive_zip(cluster.stream(&keeper, &visit, export).map_ok(|message| message.chunk)).await?;
            return self
                .stored(move |store| {
                    store.timeline(left).and_then(|left| store.look_into(zip, |right| compare(left, right)))
                })
                .await;
        }
        let right = self.check_trace(&visit, &right_trace_id).await?;
        self.stored(move |store| Ok(compare(store.timeline(left)?, &store.timeline(right)?))).await
    }

    async fn format_locator(&self, request: Request<FormatLocatorRequest>) -> Reply<FormatLocatorResponse> {
        Ok(Response::new(touchline_trace::format_locator(&request.into_inner().locator.unwrap_or_default())?))
    }

    type JoinRunStream = Replies<JoinRunResponse>;

    async fn join_run(&self, request: Request<JoinRunRequest>) -> Reply<Self::JoinRunStream> {
        let (visit, request) = split(request)?;
        let (Run { id, name, runner, retention, .. }, owner) =
            (request.run.unwrap_or_default(), visit.principal.team.clone());
        let (sender, receiver) = mpsc::channel(1);
        let joining = self.0.runs.join(Run { id, name, runner, retention, owner, ..Run::default() }, |membership| {
            let stop = membership.stop.clone();
            async move {
                tokio::select! {
                    () = stop.cancelled() => drop(sender.send(JoinRunResponse { run: None, stop: true }).await),
                    () = sender.closed() => {}
                }
                sender.closed().await;
                String::new()
            }
        });
        let first = JoinRunResponse { run: Some(joining.await?), stop: false };
        Ok(Response::new(stream::iter([first]).chain(ReceiverStream::new(receiver)).map(Ok).boxed()))
    }

    async fn report_tests(&self, request: Request<ReportTestsRequest>) -> Reply<ReportTestsResponse> {
        let (visit, ReportTestsRequest { run_id, tests }) = split(request)?;
        self.0.runs.report_tests(run_id, tests, &visit.principal).await?;
        Ok(Response::new(ReportTestsResponse {}))
    }

    async fn report_attempt(&self, request: Request<ReportAttemptRequest>) -> Reply<ReportAttemptResponse> {
        let (visit, request) = split(request)?;
        Ok(Response::new(ReportAttemptResponse { trace: self.0.runs.report_attempt(request, &visit.principal).await? }))
    }

    async fn list_runs(&self, request: Request<ListRunsRequest>) -> Reply<ListRunsResponse> {
        let (visit, request) = split(request)?;
        let here = |request| {
            let (all, reader) = (self.0.runs.clone(), visit.principal.clone());
            self.0.runs.with_store(move |store| {
                let (runs, next_page_token) = store.runs().list(&request, reader.scope())?;
                let runs = runs.into_iter().map(|run| all.mark_rerunnable(run, &reader)).collect();
                Ok(ListRunsResponse { runs, next_page_token, ..Default::default() })
            })
        };
        Ok(Response::new(self.list(&visit, request, here).await?))
    }

    async fn get_run(&self, request: Request<GetRunRequest>) -> Reply<GetRunResponse> {
        let (Visit { principal, .. }, GetRunRequest { run_id }) = split(request)?;
        let run = self.0.runs.get(run_id, &principal).await?;
        Ok(Response::new(GetRunResponse { run: Some(self.0.runs.mark_rerunnable(run, &principal)) }))
    }

    async fn list_tests(&self, request: Request<ListTestsRequest>) -> Reply<ListTestsResponse> {
        let (visit, request) = split(request)?;
        let run = self.0.runs.get(request.run_id.clone(), &visit.principal).await?;
        let (mut tests, next_page_token) = self.0.runs.with_store(move |store| store.runs().tests(&request)).await?;
        if self.0.cluster.is_some() {
            self.add_foreign_traces(&visit, run.id, &mut tests).await?;
        }
        Ok(Response::new(ListTestsResponse { tests, next_page_token }))
    }

    async fn stop_run(&self, request: Request<StopRunRequest>) -> Reply<StopRunResponse> {
        let (visit, StopRunRequest { run_id }) = split(request)?;
        if self.0.runs.get(run_id.clone(), &visit.principal).await?.verdict() != Verdict::Running {
            return Err(Error::new(Reason::NoEffect, format!("the run {run_id} has already ended")).into());
        }
        visit.audit("stopped", &run_id, "");
        self.stored(move |store| store.runs().ask_to_stop(&run_id).map(|()| StopRunResponse {})).await
    }

    async fn rerun_test(&self, request: Request<RerunTestRequest>) -> Reply<RerunTestResponse> {
        let (visit, request) = split(request)?;
        let run = self.0.runs.rerun(request).await?;
        visit.audit("reran", &run.rerun_of, &run.id);
        Ok(Response::new(RerunTestResponse { run: Some(run) }))
    }
}
