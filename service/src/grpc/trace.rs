//! `TraceService`.

use std::{
    io::{self, BufWriter, Write},
    time::Duration,
};

use futures::{StreamExt, TryStreamExt, stream};
use tokio::{io::AsyncWriteExt, sync::mpsc};
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status, Streaming};
use touchline_proto::{
    CHUNK_BYTES, Error, Reason, Result,
    v1::{trace_service_server::TraceService, *},
};
use touchline_trace::Store;

use super::{Handlers, Replies, Reply, caller, chunks};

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
    async fn trace(&self, session_id: String, mut trace_id: String) -> Result<Trace> {
        if trace_id.is_empty() && session_id.is_empty() {
            return Err(Error::invalid("trace_id or session_id is required"));
        }
        let mut warning = String::new();
        if let Some(lease) = trace_id.is_empty().then(|| self.0.lease(&session_id).ok()).flatten()
            && let Some(flushed) = lease.recorder.flush().await?
        {
            (trace_id, warning) = (flushed.id, flushed.warning);
        }
        let find =
            move |store: &Store| if trace_id.is_empty() { store.latest_of(&session_id) } else { store.get(&trace_id) };
        // A full disk may have kept the warning from the index, or the whole trace.
        match self.0.runs.with_store(find).await {
            found if warning.is_empty() => found,
            Ok(trace) => Ok(Trace { warning, ..trace }),
            Err(_) => Err(Error::new(Reason::Unavailable, warning)),
        }
    }
}

#[tonic::async_trait]
impl TraceService for Handlers {
    async fn list_traces(&self, request: Request<ListTracesRequest>) -> Reply<ListTracesResponse> {
        let list = move |store: &Store| store.list(request.get_ref());
        self.stored(move |store| {
            list(store).map(|(traces, next_page_token)| ListTracesResponse { traces, next_page_token })
        })
        .await
    }

    async fn get_trace(&self, request: Request<GetTraceRequest>) -> Reply<GetTraceResponse> {
        let GetTraceRequest { session_id, trace_id } = request.into_inner();
        Ok(Response::new(GetTraceResponse { trace: Some(self.trace(session_id, trace_id).await?) }))
    }

    type ReadTraceStream = Replies<ReadTraceResponse>;

    async fn read_trace(&self, request: Request<ReadTraceRequest>) -> Reply<Self::ReadTraceStream> {
        let ReadTraceRequest { session_id, trace_id, follow } = request.into_inner();
        let (trace, runs) = (self.trace(session_id, trace_id).await?, self.0.runs.clone());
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
        let ReadBlobRequest { trace_id, hash } = request.into_inner();
        let path = self.0.runs.with_store(move |store| store.blob_path(&trace_id, &hash)).await?;
        let file = tokio::fs::File::open(path).await.map_err(unstored)?;
        Ok(Response::new(chunks(file).map_ok(|chunk| ReadBlobResponse { chunk }).boxed()))
    }

    async fn add_to_trace(&self, request: Request<AddToTraceRequest>) -> Reply<AddToTraceResponse> {
        let (caller, request) = (caller(&request), request.into_inner());
        if request.attachments.iter().any(|attachment| attachment.name.is_empty() || attachment.body.is_none()) {
            return Err(Error::invalid("an attachment needs a name and a body").into());
        }
        self.0.lease(&request.session_id)?.recorder.add(request, &caller);
        Ok(Response::new(AddToTraceResponse {}))
    }

    type ExportTraceStream = Replies<ExportTraceResponse>;

    async fn export_trace(&self, request: Request<ExportTraceRequest>) -> Reply<Self::ExportTraceStream> {
        let (format, ExportTraceRequest { session_id, trace_id, .. }) =
            (request.get_ref().format(), request.into_inner());
        let (trace, runs) = (self.trace(session_id, trace_id).await?, self.0.runs.clone());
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
        let (file, limits) = self.0.runs.with_store(|store| Ok((store.scratch_file()?, store.limits()))).await?;
        let (mut file, mut messages, mut size) = (tokio::fs::File::from_std(file), request.into_inner(), 0);
        while let Some(ImportTraceRequest { chunk }) = messages.message().await? {
            size += chunk.len() as u64;
            if size > limits.max_bytes {
                let message = format!("the zip is too large: the store keeps {} MiB in all", limits.max_bytes >> 20);
                return Err(Error::new(Reason::LimitExceeded, message).into());
            }
            file.write_all(&chunk).await.map_err(unstored)?;
        }
        file.flush().await.map_err(unstored)?;
        let file = file.into_std().await;
        self.stored(|store| Ok(ImportTraceResponse { trace: Some(store.import(file)?) })).await
    }

    async fn pin_trace(&self, request: Request<PinTraceRequest>) -> Reply<PinTraceResponse> {
        let PinTraceRequest { trace_id, pinned } = request.into_inner();
        self.stored(move |store| Ok(PinTraceResponse { trace: Some(store.pin(&trace_id, pinned.unwrap_or(true))?) }))
            .await
    }

    async fn delete_trace(&self, request: Request<DeleteTraceRequest>) -> Reply<DeleteTraceResponse> {
        self.stored(move |store| store.delete(&request.get_ref().trace_id).map(|()| DeleteTraceResponse {})).await
    }

    async fn compare_traces(&self, request: Request<CompareTracesRequest>) -> Reply<CompareTracesResponse> {
        let CompareTracesRequest { left_trace_id, right_trace_id } = request.into_inner();
        self.stored(move |store| {
            let [left, right] = [left_trace_id, right_trace_id].map(|id| store.timeline(store.get(&id)?));
            Ok(CompareTracesResponse { steps: touchline_trace::compare(&left?, &right?) })
        })
        .await
    }

    async fn format_locator(&self, request: Request<FormatLocatorRequest>) -> Reply<FormatLocatorResponse> {
        Ok(Response::new(touchline_trace::format_locator(&request.into_inner().locator.unwrap_or_default())?))
    }

    type JoinRunStream = Replies<JoinRunResponse>;

    async fn join_run(&self, request: Request<JoinRunRequest>) -> Reply<Self::JoinRunStream> {
        let Run { id, name, runner, retention, .. } = request.into_inner().run.unwrap_or_default();
        let (sender, receiver) = mpsc::channel(1);
        let joining = self.0.runs.join(Run { id, name, runner, retention, ..Run::default() }, |membership| {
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
        let ReportTestsRequest { run_id, tests } = request.into_inner();
        self.0.runs.report_tests(run_id, tests).await?;
        Ok(Response::new(ReportTestsResponse {}))
    }

    async fn report_attempt(&self, request: Request<ReportAttemptRequest>) -> Reply<ReportAttemptResponse> {
        Ok(Response::new(ReportAttemptResponse { trace: self.0.runs.report_attempt(request.into_inner()).await? }))
    }

    async fn list_runs(&self, request: Request<ListRunsRequest>) -> Reply<ListRunsResponse> {
        let all = self.0.runs.clone();
        self.stored(move |store| {
            let (runs, next_page_token) = store.runs().list(request.get_ref())?;
            Ok(ListRunsResponse {
                runs: runs.into_iter().map(|run| all.mark_rerunnable(run)).collect(),
                next_page_token,
            })
        })
        .await
    }

    async fn get_run(&self, request: Request<GetRunRequest>) -> Reply<GetRunResponse> {
        let all = self.0.runs.clone();
        let get = move |store: &Store| store.runs().get(&request.get_ref().run_id).map(|run| all.mark_rerunnable(run));
        self.stored(move |store| Ok(GetRunResponse { run: Some(get(store)?) })).await
    }

    async fn list_tests(&self, request: Request<ListTestsRequest>) -> Reply<ListTestsResponse> {
        let list = move |store: &Store| store.runs().tests(request.get_ref());
        self.stored(move |store| {
            list(store).map(|(tests, next_page_token)| ListTestsResponse { tests, next_page_token })
        })
        .await
    }

    async fn stop_run(&self, request: Request<StopRunRequest>) -> Reply<StopRunResponse> {
        self.stored(move |store| match store.runs().get(&request.get_ref().run_id)? {
            run if run.verdict() == Verdict::Running => store.runs().ask_to_stop(&run.id).map(|()| StopRunResponse {}),
            run => Err(Error::new(Reason::NoEffect, format!("the run {} has already ended", run.id))),
        })
        .await
    }

    async fn rerun_test(&self, request: Request<RerunTestRequest>) -> Reply<RerunTestResponse> {
        Ok(Response::new(RerunTestResponse { run: Some(self.0.runs.rerun(request.into_inner()).await?) }))
    }
}
