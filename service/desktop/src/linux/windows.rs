//! Top-level windows, through the window manager (EWMH) where there is one.

use touchline_engine::{
    driver::{Window, WindowCommand},
    model::{Point, Rect},
};
use x11rb::{
    CURRENT_TIME,
    protocol::{
        res::{ClientIdMask, ClientIdSpec, ConnectionExt as _},
        xproto::{
            AtomEnum, ClientMessageEvent, ConfigureWindowAux, ConnectionExt as _, EventMask, InputFocus, MapState,
            StackMode, Window as Id, WindowClass,
        },
    },
};

use super::server::{Reply, Server, unless_closed};
use crate::rect;

/// A window manager obeys a pager, where it would doubt an application.
const FROM_PAGER: u32 = 2;
/// The place is the window's own and not its frame's; all four numbers are given.
const PLACE_FLAGS: u32 = 10 | 0xf << 8 | FROM_PAGER << 12;

pub(super) fn number(window: &Window) -> Id {
    window.id.parse().unwrap_or(x11rb::NONE)
}

impl Server {
    pub fn bounds(&self, id: Id) -> Reply<Rect> {
        let (size, corner) = (self.x.get_geometry(id)?, self.x.translate_coordinates(id, self.root, 0, 0)?);
        let (size, corner) = (size.reply()?, corner.reply()?);
        Ok(rect(corner.dst_x, corner.dst_y, size.width, size.height))
    }

    /// Without the margin in which an app draws its own shadow.
    pub fn content(&self, id: Id, whole: Rect) -> Rect {
        let margins =
            self.numbers(id, self.atoms._GTK_FRAME_EXTENTS).ok().and_then(|told| <[u32; 4]>::try_from(told).ok());
        let [left, right, top, bottom] = margins.unwrap_or_default().map(f64::from);
        Rect {
            x: whole.x + left,
            y: whole.y + top,
            width: whole.width - left - right,
            height: whole.height - top - bottom,
        }
    }

    pub fn shows(&self, id: Id) -> Reply<bool> {
        let ask = || Ok(self.x.get_window_attributes(id)?.reply()?.map_state == MapState::VIEWABLE);
        Ok(unless_closed(ask())? == Some(true))
    }

    fn is_managed(&self) -> Reply<bool> {
        let check = self.numbers(self.root, self.atoms._NET_SUPPORTING_WM_CHECK)?;
        // One that has died leaves its properties behind.
        Ok(check.first().is_some_and(|own| self.bounds(*own).is_ok()))
    }

    fn has_type(&self, id: Id, types: &[u32]) -> Reply<bool> {
        let own = unless_closed(self.numbers(id, self.atoms._NET_WM_WINDOW_TYPE))?.unwrap_or_default();
        Ok(own.iter().any(|kind| types.contains(kind)))
    }

    /// The root's children that show, back to front: those that bypass the window manager, or the others.
    fn showing(&self, bypass: bool) -> Reply<Vec<Id>> {
        let children = self.x.query_tree(self.root)?.reply()?.children;
        let asked = children.iter().map(|id| self.x.get_window_attributes(*id)).collect::<Result<Vec<_>, _>>()?;
        let answers = children.into_iter().zip(asked).filter_map(|(id, asked)| Some((id, asked.reply().ok()?)));
        let showing =
            answers.filter(|(_, it)| it.map_state == MapState::VIEWABLE && it.class == WindowClass::INPUT_OUTPUT);
        Ok(showing.filter(|(_, it)| it.override_redirect == bypass).map(|(id, _)| id).collect())
    }

    /// The apps' windows, front to back.
    fn clients(&self) -> Reply<Vec<Id>> {
        let all = if self.is_managed()? {
            self.numbers(self.root, self.atoms._NET_CLIENT_LIST_STACKING)?
        } else {
            self.showing(false)?
        };
        let furniture = [self.atoms._NET_WM_WINDOW_TYPE_DESKTOP, self.atoms._NET_WM_WINDOW_TYPE_DOCK];
        Ok(all.into_iter().rev().filter(|id| !self.has_type(*id, &furniture).unwrap_or(false)).collect())
    }

    /// A window, and then all that it is in, up to a child of the root.
    fn lineage(&self, id: Id) -> impl Iterator<Item = Id> {
        let parent = |inner: &Id| Some(self.x.query_tree(*inner).ok()?.reply().ok()?.parent);
        std::iter::successors(Some(id), parent).take_while(|outer| *outer != self.root)
    }

    pub fn windows(&self) -> Reply<Vec<Window>> {
        let clients = self.clients()?;
        // The window manager announces a window as active a moment before it has the keyboard.
        let focus = self.x.get_input_focus()?.reply()?.focus;
        let active = self.lineage(focus).find(|id| clients.contains(id));
        clients.iter().filter_map(|id| unless_closed(self.describe(*id, active == Some(*id))).transpose()).collect()
    }

    fn describe(&self, id: Id, is_active: bool) -> Reply<Window> {
        let (states, class) = (self.numbers(id, self.atoms._NET_WM_STATE)?, self.text(id, AtomEnum::WM_CLASS)?);
        let title = self.text(id, self.atoms._NET_WM_NAME)?;
        let owner = self
            .numbers(id, AtomEnum::WM_TRANSIENT_FOR)?
            .pop()
            .filter(|owner| ![self.root, x11rb::NONE].contains(owner));
        Ok(Window {
            id: id.to_string(),
            title: if title.is_empty() { self.text(id, AtomEnum::WM_NAME)? } else { title },
            app: class.split('\0').find(|name| !name.is_empty()).unwrap_or_default().to_owned(),
            pid: self.numbers(id, self.atoms._NET_WM_PID)?.pop().or_else(|| self.process_of(id)).unwrap_or(0),
            bounds: self.bounds(id)?,
            is_active,
            is_hidden: states.contains(&self.atoms._NET_WM_STATE_HIDDEN) || !self.shows(id)?,
            is_modal: states.contains(&self.atoms._NET_WM_STATE_MODAL),
            owner: owner.map(|owner| owner.to_string()),
        })
    }

    fn process_of(&self, client: Id) -> Option<u32> {
        let asked = self.x.res_query_client_ids(&[ClientIdSpec { client, mask: ClientIdMask::LOCAL_CLIENT_PID }]);
        asked.ok()?.reply().ok()?.ids.pop()?.value.pop()
    }

    pub fn window_at(&self, point: Point) -> Reply<Option<Id>> {
        let top = self.x.translate_coordinates(self.root, self.root, point.x as i16, point.y as i16)?.reply()?.child;
        // That goes as the pointer moves.
        let is_tooltip = self.has_type(top, &[self.atoms._NET_WM_WINDOW_TYPE_TOOLTIP])?;
        let is_there = |id: &Id| match is_tooltip {
            true => self.shows(*id).unwrap_or(false) && self.bounds(*id).is_ok_and(|bounds| bounds.contains(point)),
            false => self.lineage(*id).any(|outer| outer == top),
        };
        Ok(self.clients()?.into_iter().find(is_there))
    }

    pub fn menus(&self) -> Reply<Vec<Rect>> {
        let atoms = &self.atoms;
        let types = [
            atoms._NET_WM_WINDOW_TYPE_COMBO,
            atoms._NET_WM_WINDOW_TYPE_DROPDOWN_MENU,
            atoms._NET_WM_WINDOW_TYPE_MENU,
            atoms._NET_WM_WINDOW_TYPE_POPUP_MENU,
        ];
        // Qt gives a list of suggestions no type of its own.
        let is_menu = |id: Id| -> Reply<bool> {
            let is_plain = self.numbers(id, atoms._NET_WM_WINDOW_TYPE)? == [atoms._NET_WM_WINDOW_TYPE_NORMAL];
            Ok(self.has_type(id, &types)? || (is_plain && !self.numbers(id, AtomEnum::WM_TRANSIENT_FOR)?.is_empty()))
        };
        let menus = self.showing(true)?.into_iter().filter(|id| is_menu(*id).unwrap_or(false));
        Ok(menus.filter_map(|id| self.bounds(id).ok()).collect())
    }

    /// Sends a window's app one of the messages that a window manager would.
    pub fn tell_app(&self, id: Id, protocol: u32, stamp: u32) -> Reply<()> {
        let message = ClientMessageEvent::new(32, id, self.atoms.WM_PROTOCOLS, [protocol, stamp, id, 0, 0]);
        Ok(self.x.send_event(false, id, EventMask::NO_EVENT, message)?.check()?)
    }

    fn tell_manager(&self, id: Id, kind: u32, data: [u32; 5]) -> Reply<()> {
        let mask = EventMask::SUBSTRUCTURE_REDIRECT | EventMask::SUBSTRUCTURE_NOTIFY;
        Ok(self.x.send_event(false, self.root, mask, ClientMessageEvent::new(32, id, kind, data))?.check()?)
    }

    pub fn order(&self, id: Id, command: WindowCommand) -> Reply<()> {
        let (atoms, is_managed) = (&self.atoms, self.is_managed()?);
        let send = || match command {
            WindowCommand::Activate if is_managed => {
                self.tell_manager(id, atoms._NET_ACTIVE_WINDOW, [FROM_PAGER, CURRENT_TIME, 0, 0, 0])
            }
            WindowCommand::Activate => {
                self.x.configure_window(id, &ConfigureWindowAux::new().stack_mode(StackMode::ABOVE))?.check()?;
                Ok(self.x.set_input_focus(InputFocus::POINTER_ROOT, id, CURRENT_TIME)?.check()?)
            }
            WindowCommand::Place(Rect { x, y, width, height }) => {
                let (x, y, width, height) = (x as i32, y as i32, width as u32, height as u32);
                if !is_managed {
                    let place = ConfigureWindowAux::new().x(x).y(y).width(width).height(height);
                    return Ok(self.x.configure_window(id, &place)?.check()?);
                }
                let unmaximize =
                    [0, atoms._NET_WM_STATE_MAXIMIZED_HORZ, atoms._NET_WM_STATE_MAXIMIZED_VERT, FROM_PAGER, 0];
                self.tell_manager(id, atoms._NET_WM_STATE, unmaximize)?;
                self.tell_manager(id, atoms._NET_MOVERESIZE_WINDOW, [PLACE_FLAGS, x as u32, y as u32, width, height])
            }
            // Not through the window manager, which may offer to kill an app that is slow.
            WindowCommand::Close => self.tell_app(id, atoms.WM_DELETE_WINDOW, CURRENT_TIME),
            WindowCommand::Kill => Ok(self.x.kill_client(id)?.check()?),
        };
        unless_closed(send()).map(drop)
    }
}
