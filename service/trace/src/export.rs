//! A trace in each format that it can be asked for in.

mod har;
pub(crate) mod playwright;
pub(crate) mod transcript;
mod video;

use std::io::Write;

use touchline_proto::{Error, v1::TraceFormat};

use crate::{
    Timeline, archive,
    codegen::{self, Language},
    fault::Fault,
};

impl Timeline {
    pub fn export(&self, format: TraceFormat, mut out: impl Write) -> Result<(), Error> {
        let text = match format {
            TraceFormat::Unspecified | TraceFormat::Zip => return Ok(archive::export(self, out)?),
            TraceFormat::Har => return Ok(har::write(self, &mut out)?),
            TraceFormat::Webm => return Ok(video::write(self, &mut out)?),
            TraceFormat::Markdown => transcript::of(self),
            TraceFormat::Pytest => codegen::test(self, Language::Python)?,
            TraceFormat::NodeTest => codegen::test(self, Language::Node)?,
        };
        Ok(out.write_all(text.as_bytes()).map_err(Fault::from)?)
    }
}
