//! Native elements with the selectors that find them.

use touchline_proto::{
    Result, paging,
    v1::{ElementSelectors, ListSelectorsRequest, ListSelectorsResponse},
};

use super::Session;
use crate::{model::Place, selector::Target};

impl Session {
    pub async fn list_selectors(&self, request: ListSelectorsRequest) -> Result<ListSelectorsResponse> {
        let target = Target::optional(request.locator.as_ref())?;
        let call = self.call(&request.tab_id, request.timeout)?;
        let native = call.native()?;
        let secrets = &self.journal().secrets;
        let attempt = || async {
            let nodes = call.outline(call.root(target.as_ref()).await?, request.containers).await?.nodes;
            let wanted = nodes.iter().filter(|node| !request.viewport_only || node.place != Place::OffScreen);
            let ids = (0..).zip(wanted.filter_map(|node| node.id));
            let (ids, next_page_token) = paging::page(ids, request.page_size, &request.page_token)?;
            let described = call.surface.describe(&ids, false).await?;
            let elements =
                described.iter().zip(native.selectors(&ids).await?).filter_map(|(element, mut selectors)| {
                    selectors.retain(|each| secrets.mask(&*each.selector) == each.selector);
                    Some(ElementSelectors { element: Some(self.element(element.as_ref()?, None)), selectors })
                });
            Ok(ListSelectorsResponse { elements: elements.collect(), next_page_token })
        };
        call.run(call.retry_on_any(target.as_ref(), attempt)).await
    }
}
