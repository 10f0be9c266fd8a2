//! `FarmService`.

use std::future::ready;

use futures::future::join_all;
use tonic::{Request, Response};
use touchline_proto::v1::{farm_service_server::FarmService, *};

use super::{Handlers, Reply, split};

#[tonic::async_trait]
impl FarmService for Handlers {
    async fn list_pools(&self, request: Request<ListPoolsRequest>) -> Reply<ListPoolsResponse> {
        Ok(Response::new(self.0.farm.list_pools(request.into_inner()).await?))
    }

    async fn list_devices(&self, request: Request<ListDevicesRequest>) -> Reply<ListDevicesResponse> {
        let (visit, request) = split(request)?;
        Ok(Response::new(self.list(&visit, request, |request| self.0.farm.list_devices(request, &visit)).await?))
    }

    async fn list_queue(&self, request: Request<ListQueueRequest>) -> Reply<ListQueueResponse> {
        let (visit, request) = split(request)?;
        let here = |request| ready(self.0.farm.list_queue(request, &visit.principal));
        Ok(Response::new(self.list(&visit, request, here).await?))
    }

    /// Every replica is told, since any may have the pool next. The answer is that of the one which has it now.
    async fn drain_device(&self, request: Request<DrainDeviceRequest>) -> Reply<DrainDeviceResponse> {
        let (visit, request) = split(request)?;
        let mut answer = self.0.farm.drain_device(request.clone()).await?;
        if !visit.is_forwarded {
            visit.audit(if request.draining == Some(false) { "undrained" } else { "drained" }, &request.device_id, "");
        }
        if let Some(cluster) = self.others(&visit) {
            let holder = answer.device.as_ref().and_then(|device| self.0.farm.pool_holders().remove(&device.pool));
            let peers = cluster.peers();
            let answers = join_all(peers.iter().map(|peer| cluster.call(peer, &visit, request.clone()))).await;
            if let Some((_, of_holder)) =
                peers.iter().zip(answers).find(|(peer, _)| Some(&peer.name) == holder.as_ref())
            {
                answer = of_holder?;
            }
        }
        Ok(Response::new(answer))
    }
}
