//! What the browser has measured of a page, and what stands out in that.

use touchline_proto::{
    Error, Reason, Result,
    v1::{
        GetPerformanceRequest, GetPerformanceResponse, History, NavigateRequest, PerformanceReport,
        StartPerformanceRequest, StartPerformanceResponse, StopPerformanceRequest, StopPerformanceResponse,
        navigate_request::To,
    },
};

use super::{Session, call::LONG_WAIT};

/// Of one tab.
#[derive(Default, Clone)]
pub(super) enum Measuring {
    #[default]
    Never,
    /// On the browser's clock.
    Since(f64),
    /// With the document that it is of.
    Stopped(Box<PerformanceReport>, u64),
}

/// Against the limits up to which Core Web Vitals call a figure good, and beyond which poor.
fn insights(report: &PerformanceReport) -> Vec<String> {
    let rated = [
        ("the first byte", report.first_byte_ms, [800.0, 1800.0], " ms"),
        ("the first contentful paint", report.first_contentful_paint_ms, [1800.0, 3000.0], " ms"),
        ("the largest contentful paint", report.largest_contentful_paint_ms, [2500.0, 4000.0], " ms"),
        ("the layout shift", report.layout_shift, [0.1, 0.25], ""),
    ];
    let vitals = rated.into_iter().filter_map(|(name, figure, [good, poor], unit)| {
        let figure = figure.filter(|figure| *figure > good)?;
        let (rating, digits) =
            (if figure > poor { "is poor" } else { "needs work" }, if unit.is_empty() { 2 } else { 0 });
        Some(format!("{name} {rating} at {figure:.digits$}{unit}; up to {good}{unit} is good"))
    });
    let slowest = report.slow_resources.first().map(|slowest| {
        let (slow, all) = (report.slow_resources.len(), report.resource_count);
        format!(
            "{slow} of {all} resources took over 500 ms; the slowest, at {:.0} ms, is {}",
            slowest.duration_ms, slowest.name
        )
    });
    vitals.chain(slowest).collect()
}

impl Session {
    pub async fn start_performance(&self, request: StartPerformanceRequest) -> Result<StartPerformanceResponse> {
        let call = self.patient_call(&request.tab_id, request.timeout, LONG_WAIT)?;
        let since = call.run(call.retry(|| async { Ok(call.instruments()?.start_timeline().await?) })).await?;
        self.state.lock().views.entry(call.surface.id().to_owned()).or_default().measuring = Measuring::Since(since);
        if request.reload {
            let (tab_id, to) = (request.tab_id, Some(To::History(History::Reload.into())));
            self.navigate(NavigateRequest { tab_id, to, timeout: request.timeout, ..Default::default() }).await?;
        }
        Ok(StartPerformanceResponse {})
    }

    pub async fn stop_performance(&self, request: StopPerformanceRequest) -> Result<StopPerformanceResponse> {
        let tab_id = self.surface(&request.tab_id)?.id().to_owned();
        let Measuring::Since(since) = self.measuring(&tab_id) else {
            return Err(Error::new(Reason::NotFound, "this tab has no performance recording under way; start one"));
        };
        let report = self.measure(&tab_id, since).await?;
        let stopped = Measuring::Stopped(report.clone().into(), self.call(&tab_id, None)?.page()?.shown().document);
        self.state.lock().views.entry(tab_id).or_default().measuring = stopped;
        Ok(StopPerformanceResponse { report: Some(report) })
    }

    pub async fn get_performance(&self, request: GetPerformanceRequest) -> Result<GetPerformanceResponse> {
        let surface = self.surface(&request.tab_id)?;
        let report = match self.measuring(surface.id()) {
            Measuring::Stopped(report, of) if surface.page().is_some_and(|page| page.shown().document == of) => *report,
            Measuring::Since(since) => self.measure(surface.id(), since).await?,
            _ => self.measure(surface.id(), 0.0).await?,
        };
        Ok(GetPerformanceResponse { report: Some(report) })
    }

    fn measuring(&self, tab_id: &str) -> Measuring {
        self.state.lock().views.get(tab_id).map(|view| view.measuring.clone()).unwrap_or_default()
    }

    async fn measure(&self, tab_id: &str, since: f64) -> Result<PerformanceReport> {
        let call = self.patient_call(tab_id, None, LONG_WAIT)?;
        let mut report = call.run(call.retry(|| async { Ok(call.instruments()?.timeline(since).await?) })).await?;
        let lists = [&mut report.resources, &mut report.slow_resources, &mut report.marks, &mut report.measures];
        for text in lists.into_iter().flatten().map(|entry| &mut entry.name).chain([&mut report.url]) {
            *text = self.journal().secrets.mask_payload(text);
        }
        Ok(PerformanceReport { insights: insights(&report), ..report })
    }
}
