//! `touchline._native`: the Rust client's bridge, for Python. `_native.pyi` has its types.

#[pyo3::pymodule]
mod _native {
    use std::{
        ffi::OsString,
        path::PathBuf,
        sync::{
            atomic::{AtomicUsize, Ordering::SeqCst},
            mpsc::{RecvTimeoutError, channel},
        },
        time::Duration,
    };

    use pyo3::{exceptions::PyRuntimeError, prelude::*};
    use touchline_sdk::bridge::{self, Outcome};

    /// Python runs its signal handlers only when asked to.
    const SIGNAL_CHECK: Duration = Duration::from_millis(50);

    /// How many of our threads are in a callback, or waiting for the GIL to make one.
    static CALLING_BACK: AtomicUsize = AtomicUsize::new(0);

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    fn flagged(outcome: Outcome) -> (bool, String) {
        outcome.map_or_else(|error| (false, error), |result| (true, result))
    }

    #[pyclass(frozen)]
    struct Job(bridge::Job);

    #[pymethods]
    impl Job {
        fn wait(&self, py: Python<'_>) -> PyResult<(bool, String)> {
            let (done, mut outcome) = channel();
            self.0.start(move |result| _ = done.send(result));
            loop {
                let outcome = &mut outcome;
                match py.detach(move || outcome.recv_timeout(SIGNAL_CHECK)) {
                    Ok(result) => return Ok(flagged(result)),
                    Err(RecvTimeoutError::Timeout) => py.check_signals().inspect_err(|_| self.0.cancel())?,
                    Err(RecvTimeoutError::Disconnected) => return Err(PyRuntimeError::new_err("the job is over")),
                }
            }
        }

        fn start(&self, done: Py<PyAny>) {
            let report = move |py: Python<'_>, outcome| {
                if let Err(error) = done.call1(py, (flagged(outcome),)) {
                    error.write_unraisable(py, None);
                }
            };
            self.0.start(|outcome| {
                CALLING_BACK.fetch_add(1, SeqCst);
                // Sessions have to be renewed while this waits for the GIL.
                tokio::task::spawn_blocking(|| {
                    Python::try_attach(move |py| report(py, outcome));
                    CALLING_BACK.fetch_sub(1, SeqCst);
                });
            });
        }

        fn cancel(&self) {
            self.0.cancel();
        }
    }

    #[pyclass(frozen)]
    struct Stream(bridge::Stream);

    #[pymethods]
    impl Stream {
        fn send(&self, request: String) -> Job {
            Job(self.0.send(request))
        }

        fn end(&self) -> Job {
            Job(self.0.end())
        }

        fn next(&self, wait: Option<Duration>) -> Job {
            Job(self.0.next(wait))
        }

        fn cancel(&self) {
            self.0.cancel();
        }
    }

    #[pyclass(frozen, weakref)]
    struct Connection(bridge::Connection);

    #[pymethods]
    impl Connection {
        #[new]
        fn new(
            url: Option<String>,
            token: Option<String>,
            program: Option<PathBuf>,
            env: Vec<(OsString, OsString)>,
        ) -> Self {
            Self(bridge::Connection::new(url, token, program, env))
        }

        fn open(&self) -> Job {
            Job(self.0.open())
        }

        fn call(&self, method: &str, request: String, caller: String) -> Job {
            Job(self.0.call(method, request, caller))
        }

        fn stream(&self, method: &str) -> Stream {
            Stream(self.0.stream(method))
        }

        fn save(&self, method: &str, request: String, caller: String, path: PathBuf) -> Job {
            Job(self.0.save(method, request, caller, path))
        }

        fn verify(&self, plan: String) -> Job {
            Job(self.0.verify(plan))
        }

        fn close(&self) -> Job {
            Job(self.0.close())
        }
    }

    /// An interpreter that finalizes while one of our threads is in it aborts. The wait is bounded, since a forked
    /// child has its parent's count without the threads.
    #[pyfunction]
    fn await_callbacks(py: Python<'_>) {
        let busy = (0..2000).take_while(|_| CALLING_BACK.load(SeqCst) > 0);
        py.detach(|| busy.for_each(|_| std::thread::sleep(Duration::from_millis(1))));
    }

    #[pyfunction]
    fn register_reruns(run_id: String, registration: String) -> Job {
        Job(bridge::register_reruns(run_id, registration))
    }

    #[pyfunction]
    fn load_login(path: PathBuf) -> Job {
        Job(bridge::load_login(path))
    }

    #[pyfunction]
    fn save_login(state: String, path: PathBuf) -> Job {
        Job(bridge::save_login(state, path))
    }
}
