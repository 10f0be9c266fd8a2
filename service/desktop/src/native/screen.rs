//! Displays, windows and pixels. The system counts from the main display, and we from the box around all of them.

use std::process::Command;

use image::{DynamicImage, RgbImage, imageops};
use touchline_engine::{
    driver::{Display, Window},
    model::{Point, Rect},
};
use touchline_proto::{Error, Reason, Result};
use xcap::{Monitor, XCapError, XCapResult};

use crate::rect;

fn failed(error: XCapError) -> Error {
    Error::new(
        Reason::Unavailable,
        format!("the screen cannot be read ({error}); the service has to run in a user's session"),
    )
}

/// Without it macOS shows an empty desktop, and windows without titles.
fn check_permission() -> Result<()> {
    #[cfg(target_os = "macos")]
    if !objc2_core_graphics::CGPreflightScreenCaptureAccess() {
        return Err(super::not_permitted("Screen Recording"));
    }
    Ok(())
}

/// Each with its place as the system counts it.
fn monitors() -> Result<Vec<(Monitor, Rect)>> {
    let placed = |it: Monitor| Ok((it.clone(), rect(it.x()?, it.y()?, it.width()?, it.height()?)));
    Monitor::all().and_then(|all| all.into_iter().map(placed).collect()).map_err(failed)
}

pub(super) fn corner() -> Result<Point> {
    Ok(monitors()?.into_iter().map(|(_, bounds)| bounds).reduce(Rect::union).unwrap_or_default().corner())
}

pub(super) fn from(corner: Point, bounds: Rect) -> Rect {
    Rect { x: bounds.x - corner.x, y: bounds.y - corner.y, ..bounds }
}

pub(super) fn displays() -> Result<Vec<Display>> {
    let corner = corner()?;
    let describe = |(it, bounds): (Monitor, Rect)| {
        // Windows counts in pixels, however large it draws.
        let scale = if cfg!(windows) { 1.0 } else { it.scale_factor()?.into() };
        Ok(Display {
            id: it.id()?.to_string(),
            name: it.name()?,
            bounds: from(corner, bounds),
            scale,
            is_main: it.is_primary()?,
        })
    };
    monitors()?.into_iter().map(describe).collect::<XCapResult<_>>().map_err(failed)
}

pub(super) fn windows() -> Result<Vec<Window>> {
    check_permission()?;
    let corner = corner()?;
    let describe = |it: xcap::Window| -> XCapResult<Window> {
        Ok(Window {
            id: it.id()?.to_string(),
            title: it.title()?,
            app: it.app_name()?,
            pid: it.pid()?,
            bounds: from(corner, rect(it.x()?, it.y()?, it.width()?, it.height()?)),
            is_active: it.is_focused()?,
            is_hidden: it.is_minimized()?,
            ..Window::default()
        })
    };
    // One that fails has just closed. These two of macOS draw over all others, and take no clicks there.
    let all = xcap::Window::all().map_err(failed)?.into_iter().filter_map(|it| describe(it).ok());
    let mut windows: Vec<_> = all.filter(|it| !matches!(&*it.app, "Dock" | "Window Server")).collect();
    // macOS says it of every window of the app in front.
    windows.iter_mut().filter(|window| window.is_active).skip(1).for_each(|window| window.is_active = false);
    Ok(windows)
}

/// At the main display's scale.
pub(super) fn capture(area: Rect) -> Result<RgbImage> {
    check_permission()?;
    let (corner, scale) =
        (corner()?, displays()?.iter().find(|display| display.is_main).map_or(1.0, |main| main.scale));
    let pixels = |units: f64| (units * scale).round() as u32;
    let mut whole = RgbImage::new(pixels(area.width), pixels(area.height));
    for (monitor, bounds) in monitors()? {
        let bounds = from(corner, bounds);
        let Some(part) = bounds.overlap(area) else { continue };
        let within = from(bounds.corner(), part);
        let shot = monitor.capture_region(within.x as u32, within.y as u32, part.width as u32, part.height as u32);
        let shot = DynamicImage::from(shot.map_err(failed)?).resize_exact(
            pixels(part.width),
            pixels(part.height),
            imageops::Triangle,
        );
        imageops::replace(&mut whole, &shot.to_rgb8(), pixels(part.x - area.x).into(), pixels(part.y - area.y).into());
    }
    Ok(whole)
}

pub(super) fn kill(pid: u32) -> Result<()> {
    let (program, flags) = if cfg!(windows) { ("taskkill", &["/F", "/PID"][..]) } else { ("kill", &["-KILL"][..]) };
    // To `kill`, 0 means all of our own processes. Whether it worked shows in the list of windows.
    match pid {
        0 => Err(Error::new(Reason::NotFound, "that window's process is not known")),
        _ => Command::new(program)
            .args(flags)
            .arg(pid.to_string())
            .output()
            .map(drop)
            .map_err(|error| Error::internal(error.to_string())),
    }
}
