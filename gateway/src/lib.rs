//! Outcry's push gateway: live prices over WebSocket, SSE and polling.
