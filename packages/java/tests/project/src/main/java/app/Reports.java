package app;

public class Reports {
    public String monthly() {
        return "all is well";
    }
}
