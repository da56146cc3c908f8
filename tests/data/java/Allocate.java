import java.nio.file.Path;
import jdk.jfr.Recording;

/** Allocates 500 MB, and then records into the file args[0] while it allocates 40 MB more. */
public class Allocate {
    static volatile Object kept;

    static void allocate(int megabytes) {
        for (int i = 0; i < megabytes * 10; i++) kept = new byte[100_000];
    }

    public static void main(String[] args) throws Exception {
        allocate(500);
        try (Recording recording = new Recording()) {
            recording.enable("jdk.ObjectAllocationSample").with("throttle", "off");
            recording.start();
            allocate(40);
            // This thread's only sample is sound.
            Thread late = new Thread(() -> kept = new byte[30_000_000], "late");
            late.start();
            late.join();
            recording.dump(Path.of(args[0]));
        }
    }
}
