package spring;

import harness.Server;

class TemplateOverLettuceTest implements TemplateContract {
    @Override
    public Connections open(Server server) {
        return Connections.overLettuce(server);
    }
}
