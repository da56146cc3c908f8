import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import jdk.jfr.Recording;

/**
 * Records itself: java Work FILE ROUNDS [EVENT...]. The recording has two chunks and only the
 * events that are enabled here, so nothing about the machine. Further arguments enable more.
 */
public class Work {
    static final Pattern WORD = Pattern.compile("([a-z]+)-(\\d+)");
    static final Object LOCK = new Object();
    static volatile Object kept;

    static void index(int words) {
        Map<String, Integer> counts = new HashMap<>();
        for (int i = 0; i < words; i++) {
            var matcher = WORD.matcher("word-" + i % 997);
            if (matcher.matches()) counts.merge(matcher.group(2), 1, Integer::sum);
        }
        kept = counts;
    }

    /** Deeper than the recorder's 64 frames. */
    static long descend(int depth) {
        if (depth > 0) return descend(depth - 1) + 1;
        kept = new byte[1 << 20];
        long hash = 0;
        for (int i = 0; i < 1_000_000; i++) hash = hash * 31 + i % 7;
        return hash;
    }

    static void work(int rounds) {
        for (int round = 0; round < rounds; round++) {
            index(10_000);
            kept = IntStream.range(0, 5_000).map(i -> i * 7919 % 1009).boxed().sorted().toList();
            synchronized (LOCK) {
                kept = descend(80);
                LockSupport.parkNanos(WORD, 2_000_000);
            }
        }
    }

    static void workInTwoThreads(int rounds) throws InterruptedException {
        Thread other = new Thread(() -> work(rounds), "w\u00f6rker");
        other.start();
        work(rounds);
        other.join();
    }

    public static void main(String[] args) throws Exception {
        try (Recording recording = new Recording()) {
            recording.enable("jdk.ActiveSetting");
            recording.enable("jdk.ExecutionSample").withPeriod(Duration.ofMillis(10));
            recording.enable("jdk.NativeMethodSample").withPeriod(Duration.ofMillis(20));
            recording.enable("jdk.ObjectAllocationSample").with("throttle", "100/s");
            recording.enable("jdk.JavaMonitorEnter").withThreshold(Duration.ZERO);
            recording.enable("jdk.ThreadPark").withThreshold(Duration.ZERO);
            // Of these, only CPUTimeSample has a throttle.
            for (int i = 2; i < args.length; i++) recording.enable(args[i]).with("throttle", "7ms");
            recording.start();
            workInTwoThreads(Integer.parseInt(args[1]));
            // A second recording starts a new chunk.
            try (Recording second = new Recording()) {
                second.start();
                workInTwoThreads(Integer.parseInt(args[1]));
                recording.stop();
            }
            recording.dump(Path.of(args[0]));
        }
    }
}
