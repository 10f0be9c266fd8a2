//! A thread for calls that block. They run in the order in which they were made.

use std::{sync::mpsc, thread};

use tokio::sync::oneshot;
use touchline_proto::{Error, Reason, Result};

type Job<T> = Box<dyn FnOnce(&mut T) + Send>;

/// The thread owns a `T`, and ends when this is dropped.
pub(crate) struct Worker<T>(mpsc::Sender<Job<T>>);

/// Tells a job whether its caller still waits.
pub(crate) struct Caller<'c>(&'c dyn Fn() -> bool);

impl Caller<'_> {
    pub fn still_waits(&self) -> Result<()> {
        if self.0() { Ok(()) } else { Err(Error::new(Reason::Timeout, "the caller gave the call up")) }
    }
}

fn lost() -> Error {
    Error::internal("the desktop's thread has ended")
}

impl<T: 'static> Worker<T> {
    pub async fn start(make: impl FnOnce() -> Result<T> + Send + 'static) -> Result<Self> {
        let ((jobs, queue), (made, outcome)) = (mpsc::channel::<Job<T>>(), oneshot::channel());
        let serve = move || match make() {
            Ok(mut owned) => {
                let _ = made.send(Ok(()));
                queue.into_iter().for_each(|job| job(&mut owned));
            }
            Err(error) => drop(made.send(Err(error))),
        };
        thread::Builder::new()
            .name("desktop".into())
            .spawn(serve)
            .map_err(|error| Error::internal(error.to_string()))?;
        outcome.await.map_err(|_| lost())?.map(|()| Self(jobs))
    }

    pub fn post(&self, job: impl FnOnce(&mut T) + Send + 'static) {
        let _ = self.0.send(Box::new(job));
    }

    pub async fn run<R: Send + 'static>(
        &self,
        job: impl FnOnce(&mut T, &Caller) -> Result<R> + Send + 'static,
    ) -> Result<R> {
        let (reply, answer) = oneshot::channel();
        self.post(|owned| {
            let caller = Caller(&|| !reply.is_closed());
            let outcome = caller.still_waits().and_then(|()| job(owned, &caller));
            let _ = reply.send(outcome);
        });
        answer.await.map_err(|_| lost())?
    }
}
