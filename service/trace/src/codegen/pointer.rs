//! The steps of a pointer: clicks, hovers, drags and scrolls.

use touchline_proto::v1::{position::At, *};

use super::{
    locators::{Refs, chain},
    phone::lasting,
    steps::{milliseconds, number, point, request, word},
    syntax::Expr,
};

/// In the selected app's window, which another run has too.
fn is_in_own_window(position: &Position) -> bool {
    position.space() == Space::Window && position.window_id.is_empty()
}

pub(super) fn gesture(action: &Action, refs: &Refs) -> Option<Expr> {
    // A point of a screenshot means nothing in another run, so the one that it led to is taken.
    let aim = |position: &Position, on_element: &str, on_point: &str| match position.at.as_ref()? {
        At::Locator(locator) => {
            Some(chain(locator, refs)?.call(on_element, []).with("position", position.offset.map(point)))
        }
        At::Point(at) if is_in_own_window(position) => {
            Some(Expr::Page.call("mouse_in", []).call(on_point, [number(at.x), number(at.y)]))
        }
        At::Point(_) => {
            action.point.map(|at| Expr::Page.call(&format!("mouse.{on_point}"), [number(at.x), number(at.y)]))
        }
    };
    let button = |button: Button| (button > Button::Left).then(|| word(button.as_str_name()));
    Some(match &*action.method {
        "Click" => {
            let request: ClickRequest = request(action)?;
            let is_double = request.count == 2 && request.modifiers.is_empty() && request.button <= Button::Left as i32;
            let position = request.position.as_ref()?;
            if is_double && matches!(position.at, Some(At::Locator(_))) {
                return aim(position, "dblclick", "");
            }
            let keys = Expr::List(request.modifiers.iter().map(|key| (**key).into()).collect());
            aim(position, "click", "click")?
                .with("button", button(request.button()))
                .with("click_count", (request.count > 1).then(|| number(request.count)))
                .with("modifiers", (!request.modifiers.is_empty()).then_some(keys))
        }
        "Hover" => aim(&request::<HoverRequest>(action)?.position?, "hover", "move")?,
        "Drag" => {
            let request: DragRequest = request(action)?;
            let held = button(request.button());
            let drag_request::End::Destination(to) = request.end? else { return None };
            let from = request.source?;
            let call = match (from.at.as_ref()?, to.at.as_ref()?) {
                (At::Locator(source), At::Locator(target)) => chain(source, refs)?
                    .call("drag_to", [chain(target, refs)?])
                    .with("duration", request.duration.map(milliseconds))
                    .with("source_position", from.offset.map(point))
                    .with("target_position", to.offset.map(point)),
                (At::Point(start), At::Point(end)) if is_in_own_window(&from) && is_in_own_window(&to) => {
                    Expr::Page.call("mouse_in", []).call("drag", [point(*start), point(*end)])
                }
                // Where such points were on the screen is not known.
                _ if [&from, &to].iter().any(|it| {
                    it.origin.is_some() || it.scale != 0.0 || it.space() == Space::Window || !it.window_id.is_empty()
                }) =>
                {
                    return None;
                }
                (At::Point(start), At::Point(end)) if request.duration.is_some() => {
                    lasting(Expr::Page.call("drag", [point(*start), point(*end)]), request.duration)
                }
                (At::Point(start), At::Point(end)) => Expr::Page.call("mouse.drag", [point(*start), point(*end)]),
                _ => return None,
            };
            call.with("button", held)
        }
        _ => {
            let request: ScrollRequest = request(action)?;
            let direction = word(request.direction().as_str_name());
            let at = request.position.and_then(|position| position.at);
            if let Some(until) = &request.until {
                let within = if let Some(At::Locator(list)) = &at { Some(chain(list, refs)?) } else { None };
                let call =
                    chain(until, refs)?.call("scroll_until_visible", (request.direction != 0).then_some(direction));
                return Some(call.with("within", within));
            }
            let call = match at {
                Some(At::Locator(locator)) if request.direction == 0 => {
                    chain(&locator, refs)?.call("scroll_into_view_if_needed", [])
                }
                Some(At::Locator(locator)) => chain(&locator, refs)?.call("scroll", [direction]),
                Some(At::Point(_)) => Expr::Page.call("mouse.scroll", [direction]).with("at", action.point.map(point)),
                None => Expr::Page.call("mouse.scroll", [direction]),
            };
            call.with("distance", (request.distance > 0).then(|| number(request.distance)))
        }
    })
}
