//! A connection to an X server, its monitors and its pixels.

use image::RgbImage;
use touchline_engine::{driver::Display, model::Rect};
use touchline_proto::{Error, Reason, Result};
use x11rb::{
    connection::{Connection, RequestConnection},
    errors::{ConnectionError, ReplyError},
    protocol::{
        randr::ConnectionExt as _,
        xproto::{self, AtomEnum, ConnectionExt as _, ImageFormat, ImageOrder},
        xtest,
    },
    reexports::x11rb_protocol::parse_display::{ConnectAddress, ParsedDisplay, parse_display},
    rust_connection::{DefaultStream, RustConnection},
};

use crate::rect;

const COOKIE_SCHEME: &[u8] = b"MIT-MAGIC-COOKIE-1";
const MAX_PROPERTY_WORDS: u32 = 16_384;

x11rb::atom_manager! {
    pub(super) Atoms: AtomsCookie {
        AT_SPI_BUS, WM_DELETE_WINDOW, WM_PROTOCOLS, _GTK_FRAME_EXTENTS,
        _NET_ACTIVE_WINDOW, _NET_CLIENT_LIST_STACKING, _NET_MOVERESIZE_WINDOW, _NET_SUPPORTING_WM_CHECK,
        _NET_WM_NAME, _NET_WM_PID, _NET_WM_PING,
        _NET_WM_STATE, _NET_WM_STATE_HIDDEN, _NET_WM_STATE_MAXIMIZED_HORZ, _NET_WM_STATE_MAXIMIZED_VERT, _NET_WM_STATE_MODAL,
        _NET_WM_WINDOW_TYPE, _NET_WM_WINDOW_TYPE_COMBO, _NET_WM_WINDOW_TYPE_DESKTOP, _NET_WM_WINDOW_TYPE_DOCK,
        _NET_WM_WINDOW_TYPE_DROPDOWN_MENU, _NET_WM_WINDOW_TYPE_MENU, _NET_WM_WINDOW_TYPE_POPUP_MENU,
        _NET_WM_WINDOW_TYPE_NORMAL, _NET_WM_WINDOW_TYPE_TOOLTIP,
    }
}

/// A request that failed.
pub(super) struct Fault(ReplyError);
pub(super) type Reply<T> = Result<T, Fault>;

impl<E: Into<ReplyError>> From<E> for Fault {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl From<Fault> for Error {
    fn from(Fault(error): Fault) -> Self {
        match error {
            ReplyError::ConnectionError(ConnectionError::UnsupportedExtension) => {
                Error::new(Reason::Unsupported, "the X server lacks one of the extensions XKEYBOARD and XTEST")
            }
            ReplyError::ConnectionError(cause) => {
                Error::new(Reason::SessionGone, format!("the display has gone: {cause}"))
            }
            ReplyError::X11Error(refusal) => Error::internal(format!(
                "the X server refuses {}: {:?}",
                refusal.request_name.unwrap_or("a request"),
                refusal.error_kind
            )),
        }
    }
}

/// A window may close at any moment, after which the server refuses what is asked about it.
pub(super) fn unless_closed<T>(reply: Reply<T>) -> Reply<Option<T>> {
    match reply {
        Err(Fault(ReplyError::X11Error(_))) => Ok(None),
        reply => reply.map(Some),
    }
}

pub(super) fn parse(display: &str) -> Result<ParsedDisplay> {
    parse_display(Some(display)).map_err(|_| Error::invalid(format!("{display:?} is not an X display, such as \":0\"")))
}

pub(super) struct Server {
    pub x: RustConnection,
    pub root: xproto::Window,
    pub atoms: Atoms,
}

/// With no window manager, the window under the pointer has the focus. In the corner it is over no content.
pub fn park_pointer(display: &str, cookie: [u8; 16]) -> Result<()> {
    let Server { x, root, .. } = Server::connect(display, Some(cookie))?;
    let warp = || Ok::<_, Fault>(x.warp_pointer(x11rb::NONE, root, 0, 0, 0, 0, 1, 1)?.check()?);
    Ok(warp()?)
}

impl Server {
    /// Without `cookie`, the user's own authority is used.
    pub fn connect(display: &str, cookie: Option<[u8; 16]>) -> Result<Self> {
        let socket = ConnectAddress::Socket(format!("/tmp/.X11-unix/X{}", parse(display)?.display));
        let connected = match cookie {
            None => RustConnection::connect(Some(display)).map(|(x, _)| x),
            Some(cookie) => DefaultStream::connect(&socket).map_err(Into::into).and_then(|(stream, _)| {
                RustConnection::connect_to_stream_with_auth_info(stream, 0, COOKIE_SCHEME.into(), cookie.into())
            }),
        };
        let x = connected.map_err(|cause| {
            let advice = "check DISPLAY and XAUTHORITY, or ask for a private display (private_display)";
            Error::new(Reason::Unavailable, format!("the display {display} cannot be opened: {cause}; {advice}"))
        })?;
        let has = |extension| x.extension_information(extension).is_ok_and(|found| found.is_some());
        if has("XWAYLAND") {
            return Err(super::on_wayland());
        }
        if !has(xtest::X11_EXTENSION_NAME) {
            return Err(Fault::from(ConnectionError::UnsupportedExtension).into());
        }
        let atoms = Atoms::new(&x).map_err(Fault::from)?.reply().map_err(Fault::from)?;
        Ok(Self { root: x.setup().roots[0].root, x, atoms })
    }

    fn property(&self, window: xproto::Window, name: u32) -> Reply<xproto::GetPropertyReply> {
        Ok(self.x.get_property(false, window, name, AtomEnum::ANY, 0, MAX_PROPERTY_WORDS)?.reply()?)
    }

    /// Empty if it is not set.
    pub fn numbers(&self, window: xproto::Window, name: impl Into<u32>) -> Reply<Vec<u32>> {
        Ok(self.property(window, name.into())?.value32().into_iter().flatten().collect())
    }

    pub fn text(&self, window: xproto::Window, name: impl Into<u32>) -> Reply<String> {
        let latin1 = |unfit: std::string::FromUtf8Error| unfit.into_bytes().into_iter().map(char::from).collect();
        Ok(String::from_utf8(self.property(window, name.into())?.value).unwrap_or_else(latin1))
    }

    /// Its address, if the bus has announced itself on this display.
    pub fn accessibility_bus(&self) -> Reply<String> {
        self.text(self.root, self.atoms.AT_SPI_BUS)
    }

    /// X11 has no scale of its own: an app that is drawn larger takes more pixels.
    pub fn displays(&self) -> Reply<Vec<Display>> {
        let monitors = self.x.randr_get_monitors(self.root, true).ok().and_then(|asked| asked.reply().ok());
        let monitors = monitors.map(|reply| reply.monitors).unwrap_or_default();
        let main = monitors.iter().position(|monitor| monitor.primary).unwrap_or(0);
        let display =
            |at: usize, name, bounds| Display { id: at.to_string(), name, bounds, scale: 1.0, is_main: at == main };
        if monitors.is_empty() {
            return Ok(vec![display(0, "screen".into(), self.bounds(self.root)?)]);
        }
        let describe = |(at, it): (usize, &x11rb::protocol::randr::MonitorInfo)| {
            let name = String::from_utf8_lossy(&self.x.get_atom_name(it.name)?.reply()?.name).into_owned();
            Ok(display(at, name, rect(it.x, it.y, it.width, it.height)))
        };
        monitors.iter().enumerate().map(describe).collect()
    }

    pub fn capture(&self, Rect { x, y, width, height }: Rect) -> Result<RgbImage> {
        let (width, height) = (width as u16, height as u16);
        let asked = self.x.get_image(ImageFormat::Z_PIXMAP, self.root, x as i16, y as i16, width, height, !0);
        let image = asked.map_err(Fault::from)?.reply().map_err(Fault::from)?;
        let is_bgrx = matches!(image.depth, 24 | 32) && self.x.setup().image_byte_order == ImageOrder::LSB_FIRST;
        let pixels = image.data.as_chunks().0.iter().map(|&[blue, green, red, _]| [red, green, blue]);
        let picture = RgbImage::from_raw(width.into(), height.into(), pixels.collect::<Vec<_>>().into_flattened());
        let unfit = || {
            Error::new(Reason::Unsupported, format!("the display has {} bits a pixel; start it with 24", image.depth))
        };
        picture.filter(|_| is_bgrx).ok_or_else(unfit)
    }
}
